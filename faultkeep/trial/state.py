"""What the steps of one epoch share, and how its open calls depend on each other."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from faultkeep.core.data import JsonObject
from faultkeep.core.step import Deferral, Step
from faultkeep.evidence.redaction import Masks
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.models.upstream import Upstream
from faultkeep.gateway.state import CallState, Timing
from faultkeep.protocols.mcp import Rpc
from faultkeep.trial.calls import Callbacks, TrialCall
from faultkeep.trial.clock import Clock, Lease, TimeAllowance
from faultkeep.trial.environment import TrialEnvironment
from faultkeep.trial.ledger import Ledger
from faultkeep.trial.outbox import Outbox
from faultkeep.trial.passthrough import Passthrough
from faultkeep.trial.replay.playback import Player
from faultkeep.trial.tearing import ScratchFiles
from faultkeep.trial.transcript import Transcript


@dataclass
class EpochState:
    """The state of one epoch.

    Attributes:
        last_order: The latest place among the replies that has been given out.
        restarts: How often a fault has killed the agent, which `restart_agent` does.
        follow_ups: What the user said after each `stop_turn`. None repeats the turn that was stopped.
        scratch_files: The files in `${scratch}`, if a fault is to tear one.
        elicit: Puts a server's request during a call to the simulated user, if there is one.
        last_model_call: The agent's latest call to a real model.
        last_call_faulted: Whether a fault was aimed at the agent's latest call.
        stopped: Whether the agent was stopped at a limit.
        healed: Whether `task_retry` has ended all faults.
        arrival: Wakes those who wait on it whenever a call is opened. It never stays set.
        ended: Set when the agent is gone.
        expired: Set when open calls may take no longer.
    """

    trial_env: TrialEnvironment
    ledger: Ledger
    transcript: Transcript
    passthrough: Passthrough
    clock: Clock
    allowance: TimeAllowance
    lease: Lease
    player: Player | None
    outbox: Outbox
    last_order: int = 0
    restarts: int = 0
    follow_ups: list[str | None] = field(default_factory=list)
    restart_agent: Callable[[Callable[[], object] | None], Awaitable[bool]] = field(init=False)
    stop_turn: Callable[[TrialCall, str | None], Awaitable[bool]] = field(init=False)
    interject: Callable[[TrialCall, str, bool], Awaitable[bool]] = field(init=False)
    scratch_files: ScratchFiles | None = None
    elicit: Callable[[TrialCall, Rpc], Awaitable[JsonObject | None]] | None = None
    last_model_call: TrialCall | None = None
    callbacks: Callbacks = field(default_factory=Callbacks)
    last_call_faulted: bool = False
    stopped: bool = False
    healed: bool = False
    open: set[TrialCall] = field(default_factory=set)
    tokens: int = 0
    firings: Counter[int] = field(default_factory=Counter)
    doubts: list[str] = field(default_factory=list)
    deferred: list[TrialCall] = field(default_factory=list)
    arrival: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    expired: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def experiment(self) -> Experiment:
        return self.trial_env.experiment

    @property
    def masks(self) -> Masks:
        return self.trial_env.environment.masks

    @property
    def interruptions(self) -> int:
        return self.restarts + len(self.follow_ups)

    def enter(self, batch: list[TrialCall]) -> None:
        """Open calls that arrived together. Unrouted ones survive a crash only if all of them do."""
        # A wrapped function may be what makes these calls, and then they cannot come again without it.
        independent = {
            one for one in self.open if not (one.state.order or (one.arrival.wrapped and one.state.may_have_written))
        }
        for pending in batch:
            pending.interruptions = self.interruptions
            pending.independent = set(independent)
            pending.entangled = {other for other in batch if other.arrival.unrouted and pending.arrival.unrouted}
            real = pending.conversation and isinstance(self.trial_env.models.get(pending.call.name), Upstream)
            if real and pending.arrival.counts:
                self.last_model_call = pending
        self.open.update(batch)
        if any(pending.arrival.counts for pending in batch):
            self.arrival.set()
            self.arrival.clear()

    async def ask(self, pending: TrialCall, question: Rpc) -> Rpc:
        """The answer to what a server asks in a call whose reply does not stream to the agent."""
        if self.elicit and (result := await self.elicit(pending, question)) is not None:
            return Rpc({"jsonrpc": "2.0", "result": result})
        return await self.passthrough.ask_agent(pending, question)

    def assign_order(self, pending: TrialCall) -> None:
        """Fix a step's place among the replies: when its tool has answered, or else when its reply begins."""
        if pending.state.order:
            return
        self.last_order += 1
        pending.state.answer(self.last_order)
        if pending.state.may_have_written:
            # It may have seen what these wrote.
            pending.entangled = {other for other in self.open if other.state.may_have_written}
            pending.independent = {other for other in pending.independent if not other.state.may_have_written}

    def defer(self, pending: TrialCall, deferral: Deferral) -> None:
        if pending.state.timing is not Timing.DEFERRED:
            self.deferred.append(pending)
        pending.state.defer(deferral)

    def due_before(self, pending: TrialCall) -> list[TrialCall]:
        """The deferred calls that are to land before `pending` is forwarded."""
        # A step that does not depend on the deferring one could survive a crash without it.
        known = [one for one in self.deferred if one.state.order and one not in pending.independent]
        return [one for one in known if (when := one.state.deferral) and when.until and when.until <= pending.number]

    def undefer(self, pending: TrialCall) -> CallState:
        """Mark a deferred call as landed. Returns the state for its late delivery."""
        self.deferred.remove(pending)
        return pending.state.land()

    def expire(self) -> None:
        """Give up on the open calls, and on any caller that is still connected but does not read its reply."""
        self.expired.set()
        for pending in self.open:
            if pending.caller:
                pending.caller.leave()

    def close(self, pending: TrialCall, step: Step | None = None) -> None:
        """Take a call off the open ones, and count its `step`. A dropped call has none."""
        pending.step = step if pending.call.boundary in {"task", "user"} else None
        if step:
            self.tokens += step.tokens
            self.firings.update(fault.rule for fault in step.fired)
        self.open.discard(pending)
        pending.independent, pending.entangled, pending.follows = set(), set(), []
