"""The state of the run workflow, and the inputs and results of its activities. They are a stored format."""

from pydantic import BaseModel

from faultkeep.core.data import JsonObject, Record
from faultkeep.core.evidence import Playback
from faultkeep.core.text import counted
from faultkeep.core.verdict import Grade, Verdict
from faultkeep.experiment.spec import Budget
from faultkeep.faults.plan import Trigger
from faultkeep.payloads.search import Exploration, Search, Shrinking, Spent
from faultkeep.verdicts.gate import Gate, GateResult, InOrder, Score, Tally

FORMAT = 1
# The names of workflows, activities and signals are stored too.
RUN, TRIAL = "faultkeep.run", "faultkeep.trial"
RESTORE, ATTEND, STEP, JUDGE, RELEASE, ARCHIVE = "restore", "attend", "step", "judge", "release", "archive"
FOLLOW, PLAN, RECOUNT, LEARN, CONSULT = "follow", "plan", "recount", "learn", "consult"
ARRIVED, HALT, REQUEST, GRANT, SPENT = "arrived", "halt", "request", "grant", "spent"
ASKING, GRADED, SHARED = "asking", "graded", "shared"
# Types of activity failure that a trial acts on. After any other, it resumes.
DIVERGED, UNDECIDABLE, WORKER_LOST = "Diverged", "Undecidable", "WorkerLost"
# Types of failure with which a run or a trial that did not pass closes, so that the UI does not show it green.
VERDICT_FAILURES = {"fail": "VerdictFail", "unknown": "VerdictUnknown"}
EXPERIMENT_ATTRIBUTE, VERDICT_ATTRIBUTE = "FaultkeepExperiment", "FaultkeepVerdict"
# A worker that has been silent for this many seconds is asked again, and is taken for dead if it does not take that.
LEASE = 5.0
# A longer string is kept out of the history.
LONGEST_TEXT = 8 * 1024
_IDLE_TRIALS = 3
_MOST_LISTED = 10


class Submission(Record):
    """An experiment as submitted, signed, with the digests of the files that it names.

    The time it was `submitted` keeps its signature apart from that of a deleted run with the same id.
    With `default_judge`, the agent's model judges unless the experiment says otherwise. Release 0.1.0 had none.
    Its trials are `isolated` unless that was turned off, or it is of 0.1.0.
    `host_record` is the id of another run's control, whose record of the hosts it uses in place of making one.
    """

    format: int = FORMAT
    run: str
    experiment: JsonObject
    folder: str
    file: str = ""
    digests: dict[str, str] = {}
    submitted: float = 0
    playback: Playback | None = None
    default_judge: bool = False
    isolated: bool = False
    host_record: str = ""
    signature: str = ""


class ScenarioPlan(Record):
    name: str
    plan: tuple[Trigger, ...] = ()

    def with_writers(self, writers: tuple[str, ...] | None) -> "ScenarioPlan":
        """Give the rules that aim at reads or writes the tools that the controls saw write, once known."""
        if writers is None:
            return self
        return self.replace(plan=tuple(one.replace(writers=writers) if one.when.does else one for one in self.plan))


class Slot(Record):
    """A trial's place in its run. A control has no `scenario`. Faults are seeded as in the trial `like`, if set."""

    label: str
    task: int = 0
    scenario: int | None = None
    like: str = ""

    @property
    def seed_label(self) -> str:
        return self.like or self.label


class Outline(Record):
    """As much of an experiment as workflows and reports need, as plain data.

    `key_names` are those of the API keys that were set when it was run. A `search` has one scenario, whose
    trials are planned as it goes. A run that `records` has a host with `mode: record`.
    """

    name: str
    tasks: tuple[str, ...]
    scenarios: tuple[ScenarioPlan, ...]
    trials: int
    controls: int
    seed: int = 0
    concurrency: int = 1
    gate: Gate = Gate()
    budget: Budget = Budget()
    scripted: tuple[str, ...] = ()
    key_names: tuple[str, ...] = ()
    searchable: bool = False
    like: str = ""
    search: Search | None = None
    records: bool = False

    @property
    def control_count(self) -> int:
        return self.controls * len(self.tasks)

    @property
    def learns(self) -> bool:
        """Whether the trials depend on what the controls show."""
        return bool(self.controls) and any(t.optional or t.when.does for one in self.scenarios for t in one.plan)

    @property
    def per_scenario(self) -> int:
        return self.search.budget if self.search else self.trials * len(self.tasks)

    @property
    def size(self) -> int:
        return self.control_count + self.per_scenario * len(self.scenarios)

    def slot(self, index: int) -> Slot:
        """The trials in order: controls `c1`, `c2`, ..., then `1`, `2`, ..."""
        if index < self.control_count:
            return Slot(label=f"c{index + 1}", task=index // self.controls)
        number = index - self.control_count
        scenario, place = divmod(number, self.per_scenario)
        # A scenario that may stop early takes its tasks in turn, so that each has had its share by then.
        task = place % len(self.tasks) if self.gate.stop_early else place // self.trials
        return Slot(label=str(number + 1), task=task, scenario=scenario, like=self.like)

    def indices(self, scenario: int) -> range:
        first = self.control_count + scenario * self.per_scenario
        return range(first, first + self.per_scenario)

    def controls_of(self, task: int) -> tuple[str, ...]:
        return tuple(self.slot(task * self.controls + index).label for index in range(self.controls))


class Planned(Record):
    """One trial of a search, with a submission of its own that holds its faults."""

    submission: Submission
    slot: Slot
    scenario: ScenarioPlan


class SearchRound(Record):
    """A search's next trials by index, or else its result. `replayed` is what records have answered so far."""

    trials: dict[int, Planned] = {}
    replayed: Spent = Spent()
    ruling: GateResult | None = None
    exploration: Exploration | None = None
    shrinking: Shrinking | None = None


class RunState(BaseModel):
    """A run's state, which it carries across continue-as-new.

    Every trial below the index `started` was started or skipped. `inapplicable` says, by scenario, why it has
    nothing to hit in this agent. `writers` is None until the controls have been read. `round` is a search's latest.
    `grades` are the judge's latest replies, and `asking` names the trial that is putting a question, both by its key.
    `not_passed` has the scores of the first few trials that did not pass, failures first, by index.
    """

    started: int = 0
    running: list[int] = []
    controls: Tally = Tally()
    scenarios: dict[int, Tally] = {}
    model_calls: int = 0
    tokens: int = 0
    seconds: float = 0
    stopped: str = ""
    unarchived: list[str] = []
    inapplicable: dict[int, str] = {}
    in_order: dict[int, InOrder] = {}
    writers: tuple[str, ...] | None = None
    round: SearchRound = SearchRound()
    grades: dict[str, Grade] = {}
    asking: dict[str, str] = {}
    not_passed: dict[int, Score] = {}

    @property
    def totals(self) -> dict[str, int]:
        """How many trials `passed`, `failed` and are `unknown`, over all scenarios."""
        return {n: sum(getattr(one, n) for one in self.scenarios.values()) for n in ("passed", "failed", "unknown")}

    @property
    def finished(self) -> int:
        return sum(tally.finished for tally in (self.controls, *self.scenarios.values()))

    def tally(self, scenario: int) -> Tally:
        return self.scenarios.get(scenario, Tally())

    def planned(self, outline: Outline) -> int:
        """How many controls and trials the run has, less those that are skipped."""
        skipped = sum(tally.skipped for tally in self.scenarios.values())
        idle = sum(outline.per_scenario - self.tally(scenario).finished for scenario in self.inapplicable)
        return outline.size - skipped - idle

    def next_index(self, outline: Outline) -> int | None:
        """The index of the next trial to start."""
        index = self.started
        if outline.search and index >= outline.control_count:
            return index if index in self.round.trials else None
        while index < outline.size:
            scenario = outline.slot(index).scenario
            if scenario is None or not (scenario in self.inapplicable or self.tally(scenario).decided):
                return index
            index = outline.indices(scenario).stop
        return None

    def count(self, outline: Outline, index: int, score: Score) -> None:
        """Count the `score` of trial `index`. With `stop_early`, skip the rest of a scenario that it decides."""
        if score.verdict != "pass" and score.exposed:
            scores = sorted([*self.not_passed.items(), (index, score)], key=lambda one: (one[1].verdict, one[0]))
            self.not_passed = dict(scores[:_MOST_LISTED])
        if (scenario := outline.slot(index).scenario) is None:
            self.controls = self.controls.plus(score)
            return
        self.scenarios[scenario] = tally = self.tally(scenario).plus(score)
        if score.exposed or score.critical:
            # It was still running when the others had found nothing to change.
            self.inapplicable.pop(scenario, None)
        indices, plan = outline.indices(scenario), outline.scenarios[scenario].plan
        if plan and plan[0].optional and scenario not in self.inapplicable:
            self._drop_if_inapplicable(outline, scenario)
        if not outline.gate.stop_early or tally.decided or self.stopped or self.started >= indices.stop:
            self.in_order.pop(scenario, None)
            return
        rounds = self.in_order.setdefault(scenario, InOrder()).add(index - indices.start, score, len(outline.tasks))
        if verdict := outline.gate.early(tally, rounds):
            self.scenarios[scenario] = tally.replace(decided=verdict, skipped=indices.stop - self.started)

    def _drop_if_inapplicable(self, outline: Outline, scenario: int) -> None:
        """A pack's fault may find nothing to change, such as a list to shorten. That shows only in trials."""
        tally, indices, plan = self.tally(scenario), outline.indices(scenario), outline.scenarios[scenario].plan
        certain = len(outline.tasks) == 1 and all(trigger.when.probability is None for trigger in plan)
        enough = tally.not_exposed >= (min(_IDLE_TRIALS, len(indices)) if certain else len(indices))
        if enough and not tally.counted and not tally.critical:
            self.inapplicable[scenario] = (
                f"{plan[0].kind} found nothing to change in {counted(tally.not_exposed, 'trial')}"
            )

    def gate_result(self, outline: Outline) -> GateResult:
        """The run's verdict on the trials counted so far."""
        tallies = [self.tally(index) for index in range(len(outline.scenarios)) if index not in self.inapplicable]
        return outline.gate.run(self.controls, tallies, self.stopped)


class RunInput(Record):
    format: int = FORMAT
    submission: Submission
    outline: Outline
    progress: RunState = RunState()


class Conclusion(Record):
    """How a run ended: its verdict and reason in `ruling`, and what a search found."""

    ruling: GateResult
    progress: RunState
    exploration: Exploration | None = None
    shrinking: Shrinking | None = None


class RunSummary(Record):
    """The run workflow's result, for people who read it in the UI. Trials are listed by id, and scenarios by name."""

    verdict: Verdict
    reason: str
    trials_not_passed: dict[str, str]
    controls: str
    scenarios: dict[str, str]

    @classmethod
    def of(cls, input: RunInput, conclusion: Conclusion) -> "RunSummary":
        outline, progress = input.outline, conclusion.progress
        return cls(
            verdict=conclusion.ruling.verdict,
            reason=conclusion.ruling.reason,
            trials_not_passed={
                f"{input.submission.run}/{outline.slot(index).label}": f"{score.verdict.upper()}: {score.reason}"
                for index, score in progress.not_passed.items()
            },
            controls=progress.controls.text,
            scenarios={
                scenario.name: progress.inapplicable.get(index) or progress.tally(index).text
                for index, scenario in enumerate(outline.scenarios)
            },
        )


class PlanInput(Record):
    """Plan the next round of a search whose `started` trials have all closed, or conclude one that `stopped`."""

    submission: Submission
    outline: Outline
    started: int
    stopped: str = ""


class RecountInput(Record):
    """Count the model calls that these trials, open or closed, had answered from a record."""

    trials: tuple[str, ...]


class ArchiveInput(Record):
    """Archive these closed trials and, given a `conclusion`, the run itself."""

    run: str
    trials: tuple[str, ...] = ()
    conclusion: Conclusion | None = None


class FollowInput(Record):
    """Wait for a trial that was started before its run continued as new."""

    trial: str
