"""What a trial keeps about a call until it is recorded, and the callbacks that run wrapped functions."""

import asyncio
import secrets
from dataclasses import dataclass, field

from faultkeep.core.data import leaves
from faultkeep.core.exchange import Reply
from faultkeep.core.step import Causes, Effect, ProbeResult, StateWrite, Step
from faultkeep.experiment.worlds import Declaration
from faultkeep.gateway.exchange import Exchange
from faultkeep.gateway.pipeline import PendingCall
from faultkeep.instrument.channels import TICKET
from faultkeep.trial.clock import Overhead


@dataclass(eq=False)
class Observation:
    """Effects that were seen together, what the probes then found, and the calls that were running."""

    effects: list[Effect]
    readings: list[ProbeResult]
    candidates: list["TrialCall"]
    state_writes: list[StateWrite] = field(default_factory=list)

    def attributed_state(self) -> list[StateWrite]:
        """The writes to state files, each with the steps that may have caused it."""
        steps = tuple(sorted(pending.number for pending in self.candidates))
        return [write.replace(steps=steps) for write in self.state_writes]

    def attributed(self) -> list[Effect]:
        """The effects, each with the steps that most likely caused it."""
        return [
            effect.replace(steps=tuple(sorted(p.number for p in self._most_likely_writers(effect))))
            for effect in self.effects
        ]

    def _most_likely_writers(self, effect: Effect) -> list["TrialCall"]:
        """Of calls that overlapped, the writers whose arguments show most in the row."""
        writers = [pending for pending in self.candidates if not pending.arrival.read_only] or self.candidates
        values = set(map(str, leaves(effect.values)))
        # A wrapped function that calls a server holds the same values, and it was the server that wrote.
        scores = [(len(values & set(map(str, leaves(p.call.arguments)))), not p.arrival.wrapped) for p in writers]
        return [pending for pending, score in zip(writers, scores, strict=True) if score == max(scores)]


@dataclass(eq=False, kw_only=True)
class TrialCall(PendingCall):
    """A pending call in a trial.

    Attributes:
        at: When it came, by the agent's clock.
        interruptions: How often a fault had restarted the agent, or stopped its turn, by then.
        key: Its idempotency key, unmasked.
        slot: For an unrouted call, where its result is in later requests.
        follows: For a model call, the unrouted calls whose results it brought.
        independent: The calls that were open when it came, and that it does not depend on.
        entangled: The open calls whose effects it may have seen.
        ambiguous: Whether its effects cannot be told from those of a tool inside the agent.
        replayed: Whether its real reply came from the record of another trial.
        questions: The steps in which the simulated user answered its server.
        step: For a turn of the task or a step of the user's, its record.
        declaration: For a write to a host, what makes it an effect if the experiment has no entry for it.
        unsure: Whether that write may really be a read.
        to_stand_in: Whether it goes to a host that a command stands in for.
    """

    caller: Exchange | None
    overhead: Overhead
    at: float
    script_seed: str
    fault_seed: str
    key: str
    interruptions: int = 0
    slot: tuple[str, int] = ("", 0)
    follows: list["TrialCall"] = field(default_factory=list)
    independent: set["TrialCall"] = field(default_factory=set)
    entangled: set["TrialCall"] = field(default_factory=set)
    observations: list[Observation] = field(default_factory=list)
    ambiguous: bool = False
    replayed: bool = False
    questions: list["TrialCall"] = field(default_factory=list)
    step: Step | None = None
    declaration: Declaration | None = None
    unsure: bool = False
    to_stand_in: bool = False

    @property
    def causes(self) -> Causes:
        return Causes(
            not_earlier=tuple(sorted(other.number for other in self.independent if other.number)),
            later=tuple(
                sorted(other.number for other in (*self.entangled, *self.questions) if other.number > self.number)
            ),
        )

    @property
    def effects(self) -> list[Effect]:
        return [effect for observation in self.observations for effect in observation.attributed()]


class Callbacks:
    """Has the agent run one of its wrapped functions, while the call to it waits at the gateway."""

    def __init__(self) -> None:
        self._waiting: dict[str, asyncio.Future[bytes]] = {}

    async def run(self, exchange: Exchange) -> Reply:
        """What the function returned or raised. Silence if its caller left first."""
        ticket = secrets.token_hex(8)
        self._waiting[ticket] = report = asyncio.get_running_loop().create_future()
        try:
            exchange.interim({TICKET: ticket})
            body = await exchange.while_waiting(report)
        finally:
            del self._waiting[ticket]
        return Reply.silence() if body is None else Reply.of(200, body)

    async def receive(self, exchange: Exchange) -> None:
        """Take the agent's report of a run."""
        if (report := self._waiting.get(exchange.name)) and not report.done():
            report.set_result(exchange.request.body)
        await exchange.send(Reply.of(200, b""))
