"""What the steps of one epoch share."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from faultkeep.core.step import Causes, Deferral, Step
from faultkeep.trial.callbacks import Callbacks
from faultkeep.trial.calls import PendingCall
from faultkeep.trial.clock import Allowance, Clock, Lease
from faultkeep.trial.environment import TrialEnvironment
from faultkeep.trial.ledger import Ledger
from faultkeep.trial.passthrough import Passthrough
from faultkeep.trial.replay.playback import Playing
from faultkeep.trial.transcript import Transcript


@dataclass
class EpochState:
    """`ended` is set when the agent is gone, and `expired` when open calls may take no longer.

    `life` counts the times that a fault has killed the agent, which `crash` does.
    """

    stage: TrialEnvironment
    ledger: Ledger
    transcript: Transcript
    bypass: Passthrough
    clock: Clock
    allowance: Allowance
    lease: Lease
    playing: Playing | None
    turns: int = 0
    life: int = 0
    crash: Callable[[], Awaitable[bool]] = field(init=False)
    callbacks: Callbacks = field(default_factory=Callbacks)
    stopped: bool = False
    open: set[PendingCall] = field(default_factory=set)
    tokens: int = 0
    firings: Counter[int] = field(default_factory=Counter)
    doubts: list[str] = field(default_factory=list)
    deferred: dict[PendingCall, Deferral] = field(default_factory=dict)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    expired: asyncio.Event = field(default_factory=asyncio.Event)

    def enter(self, batch: list[PendingCall]) -> None:
        """Calls that arrived together. A model call leans on the unrouted ones, which stand or fall as one."""
        # A wrapped function may be what makes these calls, and then they cannot come again without it.
        independent = {
            other for other in self.open if not (other.order or (other.arrival.wrapped and other.forwarding))
        }
        for parked in batch:
            parked.life = self.life
            parked.independent = set(independent)
            parked.entangled = {other for other in batch if other.arrival.unrouted and parked.arrival.unrouted}
        self.open.update(batch)

    def take_turn(self, parked: PendingCall) -> None:
        """Fix a step's place among the replies: when its tool has answered, or else when its reply begins."""
        if parked.order:
            return
        self.turns += 1
        parked.order = self.turns
        if parked.forwarding:
            # It may have seen what these wrote.
            parked.entangled = {other for other in self.open if other.forwarding}
            parked.independent = {other for other in parked.independent if not other.forwarding}

    def expire(self) -> None:
        """Give up on the open calls, and on any caller that is still connected but does not read its reply."""
        self.expired.set()
        for parked in self.open:
            if parked.exchange:
                parked.exchange.leave()

    def causes(self, parked: PendingCall) -> Causes:
        return Causes(
            not_earlier=tuple(sorted(other.number for other in parked.independent if other.number)),
            later=tuple(sorted(other.number for other in parked.entangled if other.number > parked.number)),
        )

    def finish(self, parked: PendingCall, step: Step | None = None) -> None:
        parked.record = step if parked.call.boundary == "task" else None
        if step:
            self.tokens += step.tokens
            self.firings.update(fault.rule for fault in step.fired)
        self.open.discard(parked)
        parked.independent, parked.entangled, parked.follows = set(), set(), []
        parked.done.set()
