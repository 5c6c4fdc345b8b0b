"""The state of the trial workflow, and the inputs and results of its activities. They are a stored format."""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel

from faultkeep.core.data import Json, Record
from faultkeep.core.settings import Place
from faultkeep.core.step import Arrival, Causes
from faultkeep.core.verdict import AgentModel, Grade, Question
from faultkeep.experiment.spec import Budget
from faultkeep.faults.plan import Trigger
from faultkeep.faults.selection import Cursor, Decision
from faultkeep.payloads.runs import FORMAT, ScenarioPlan, Slot, Submission

Mode = Literal["start", "resume", "restart"]


class Pending(BaseModel):
    """A step that is not settled. It has `causes` once it is recorded. A fault may be known to have `missed` sooner."""

    call: Arrival
    decision: Decision
    causes: Causes | None = None
    missed: bool = False


class Frontier(BaseModel):
    """Which steps of a trial would survive a crash right now.

    A step is *settled* once it and all its causes are recorded; from then on no crash can undo it,
    and it is dropped from here. A *hole* is an unsettled step that later, settled steps did not depend
    on, such as a slow call that the agent gave up on. It keeps its number and its faults for the next epoch.
    """

    cursor: Cursor = Cursor()
    pending: dict[int, Pending] = {}
    holes: dict[int, Pending] = {}
    highest_settled: int = 0

    def record(self, step: int, causes: Causes, missed: Collection[int] = ()) -> None:
        """Mark `step` as recorded, refund the rules that `missed`, and drop the steps that this settles."""
        entry = self.pending[step]
        self.cursor.refund(missed)
        entry.decision = entry.decision.replace(hits=tuple(rule for rule in entry.decision.hits if rule not in missed))
        entry.causes = causes
        unsettled = {number for number, other in self.pending.items() if other.causes is None}
        while more := {number for number in self.pending.keys() - unsettled if self._depends_on(number, unsettled)}:
            unsettled |= more
        for number in self.pending.keys() - unsettled:
            self.highest_settled = max(self.highest_settled, number)
            del self.pending[number]

    def expect_refunds(self, steps: Collection[int]) -> None:
        """Note that a fault has missed in each of `steps`, whose results are on their way."""
        for number in self.pending.keys() & set(steps):
            self.pending[number].missed = True

    def can_decide(self) -> bool:
        """A fault that missed is due to the next call that fits, even one that overtakes the news of its refund."""
        return not any(one.missed and one.causes is None for one in self.pending.values())

    def _depends_on(self, number: int, others: set[int]) -> bool:
        causes = self.pending[number].causes
        return causes is not None and any(causes.include(number, other) for other in others)

    def crash(self) -> list[Arrival]:
        """Give up the unsettled steps, and return their calls."""
        lost = [self.pending[number] for number in sorted(self.pending)]
        for entry in lost:
            if entry.call.number < self.highest_settled:
                self.holes[entry.call.number] = Pending(call=entry.call, decision=entry.decision)
            else:
                self.cursor.forget(entry.decision)
        self.pending = {}
        return [entry.call for entry in lost]


class Batch(Record):
    """Calls that reached the gateway. `first` numbers the first of them within its epoch, from 0.

    `missed` are the steps since the last batch that have ended with a fault that changed nothing.
    """

    epoch: int = 0
    first: int = 0
    calls: tuple[Arrival, ...] = ()
    missed: tuple[int, ...] = ()


class TrialState(BaseModel):
    """A trial's state, which it carries across continue-as-new. `queue` is its worker's own.

    `inbox` holds calls by their place in the epoch, of which `taken` have been scheduled. `fruitless` adds up the cost
    of failed epochs since a step last settled. `patience` is as in `RestoreResult`. `faulted` describes the first
    steps where a fault fired, by number.
    """

    epoch: int = 0
    queue: str = ""
    frontier: Frontier = Frontier()
    inbox: dict[int, Arrival] = {}
    taken: int = 0
    restarts: int = 0
    fruitless: int = 0
    patience: float = 0
    stopped: str = ""
    faulted: dict[int, str] = {}


class TrialInput(Record):
    format: int = FORMAT
    submission: Submission
    slot: Slot
    name: str
    task: str
    scenario: ScenarioPlan | None = None
    seed: int = 0
    controls: tuple[str, ...] = ()
    budget: Budget = Budget()
    searchable: bool = False
    state: TrialState = TrialState()

    @property
    def plan(self) -> tuple[Trigger, ...]:
        return self.scenario.plan if self.scenario else ()


class RestoreInput(Record):
    """Begin an epoch. `lost` are the calls that did not settle in the one before; `holes` will be made again."""

    submission: Submission
    slot: Slot
    epoch: int
    mode: Mode = "start"
    reason: str = ""
    lost: tuple[Arrival, ...] = ()
    holes: tuple[Arrival, ...] = ()
    controls: tuple[str, ...] = ()


class RestoreResult(Record):
    """Where an epoch lives, the digest of each world's seed, and how many steps it takes from the record.

    The workflow halts an epoch that makes no call for twice `patience` seconds, unless that is 0.
    """

    queue: str
    worker: str
    worlds: dict[str, str] = {}
    kept: int = 0
    patience: float = 0


class EpochInput(Record):
    epoch: int


class StepInput(Record):
    """Carry out a step with these rules' faults. The kinds are there for whoever reads the history."""

    epoch: int
    number: int
    faults: dict[int, str] = {}


class PayloadRef(Record):
    """A record as JSON, with a reference at each of `blobs` in place of a long string; or, if `whole`, in place of all.

    Workflows never open one, so replaying a history fetches no body, however large or far away.
    """

    value: Json
    blobs: tuple[Place, ...] = ()
    whole: bool = False


class StepResult(Record):
    """A step's record, and what the workflow needs of it: the rules that `missed`, its causes, and its cost."""

    step: PayloadRef
    missed: tuple[int, ...] = ()
    causes: Causes = Causes()
    tokens: int = 0
    next: Batch | None = None


class JudgeInput(Record):
    cut_short: str = ""


class ConsultInput(Record):
    """Put one question, with its secrets masked, to the submission's judge, or else to the `agent_model`.

    A reply that is `known` from another trial is only copied, so that it is in this trial's history too.
    """

    question: Question
    submission: Submission
    agent_model: AgentModel | None = None
    known: Grade | None = None
