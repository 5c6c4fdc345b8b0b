"""The inputs and results of `explore` and `shrink`. They are a stored format."""

from typing import Literal

from faultkeep.core.data import JsonObject, Record
from faultkeep.core.verdict import Severity

SearchKind = Literal["explore", "shrink"]
# `gave_up`: the agent did no harm, and stopped openly. `idle`: the fault found nothing to change there.
State = Literal["broke", "unknown", "gave_up", "held", "idle", "not_tried"]
# The rules of a plan, each as it is written under `faults:`.
Plan = tuple[JsonObject, ...]


class Signature(Record):
    """What makes two failures the same: the check, the table, tool or error that it names, and the kind of effect."""

    check: str
    subject: str = ""
    effect: str = ""

    @property
    def name(self) -> str:
        return ":".join(filter(None, (self.check, self.subject, self.effect)))


class Search(Record):
    """`budget` counts trials, without the controls. `seal` is a signature that ties it to one submission.

    An exploration tries `only` these faults, if any are given, and if `strict` takes giving up for a failure.
    With a confirmed finding, it ends after `enough` trials, if that is set.
    A shrinking keeps the failure `keep` of the trial `source`, in which the rules at `fired` fired and whose faults
    drew `like` that label.
    """

    kind: SearchKind
    budget: int
    only: tuple[str, ...] = ()
    strict: bool = False
    enough: int = 0
    source: str = ""
    keep: Signature | None = None
    fired: tuple[int, ...] = ()
    like: str = ""
    seal: str = ""


class Cell(Record):
    """A plan's worst outcome, and its trials, the worst first."""

    state: State = "not_tried"
    trials: tuple[str, ...] = ()


class GridRow(Record):
    """A step of a control, the `when` that aims at it, and a cell for each fault that fits it, by the fault's name."""

    task: int
    step: int
    label: str
    writes: bool
    when: JsonObject
    cells: dict[str, Cell]


class Pair(Cell):
    """A plan that follows the agent's recovery: a fault that outlasts its retries, or a second on another call."""

    task: int
    label: str
    faults: Plan


class Discovery(Record):
    """The `trials` that failed with one signature, and the `faults` that brought it about in `example`.

    That plan failed so again in `reproduced` of `repeats` trials from the start. `others` name other plans that did.
    `fix` is what usually mends such a failure, and `checks` are those that a run needs besides the file's to show it.
    """

    signature: Signature
    reason: str
    severity: Severity
    task: int
    faults: Plan
    example: str
    trials: tuple[str, ...]
    confirmed: bool
    reproduced: int
    repeats: int
    others: tuple[str, ...] = ()
    fix: str = ""
    checks: tuple[str, ...] = ()


class Exploration(Record):
    """`columns` name the grid's faults, likeliest harm first.

    Of the trials' `model_calls`, `replayed_calls` were answered from a record. `forked` is None if no trial showed
    whether the agent can be forked.
    """

    budget: int
    budget_ran_out: bool
    checks: tuple[str, ...]
    findings: tuple[Discovery, ...]
    columns: tuple[str, ...]
    grid: tuple[GridRow, ...]
    pairs: tuple[Pair, ...]
    model_calls: int
    replayed_calls: int
    forked: bool | None


class Shrinking(Record):
    """The smallest plan that was found to fail with `signature`, which it did in `example`.

    It failed so in `reproduced` of `repeats` decided trials that had no part in choosing it. With no `example`, the
    failure never came back, and `faults` is the `original` plan.
    """

    source: str
    signature: Signature
    original: Plan
    faults: Plan
    example: str
    reproduced: int
    repeats: int
    reproduction_rate: float | None
    interval: tuple[float, float]
    budget: int
    budget_ran_out: bool


class Spent(Record):
    calls: int = 0
    tokens: int = 0
