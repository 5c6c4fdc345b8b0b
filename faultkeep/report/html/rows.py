"""The rows of a trial's page: its timeline beside a control's, and its effects as diffs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby, zip_longest

from faultkeep.core.bulk import count, every_row
from faultkeep.core.data import Json, as_text, shared_start
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Effect, Step
from faultkeep.core.verdict import CheckResult
from faultkeep.report.timeline import effects_by_step

_MOST_ROWS, _MOST_COLUMNS, _LONGEST, _CONTEXT = 100, 24, 400, 60


@dataclass(frozen=True)
class StepCell:
    """A step and what the world did in it. With no step, it is the end of the trial."""

    step: Step | None
    effects: Sequence[Effect]


@dataclass(frozen=True)
class TimelineRow:
    """`own` is the trial's and `usual` the control's. A line with neither stands for so many `hidden` ones."""

    own: StepCell | None = None
    usual: StepCell | None = None
    hidden: int = 0


@dataclass(frozen=True)
class Proof:
    """The checks that did not pass, by the numbers of the steps and the orders of the effects that they name."""

    steps: dict[int, list[CheckResult]] = field(default_factory=dict)
    effects: dict[int, list[CheckResult]] = field(default_factory=dict)

    @classmethod
    def of(cls, checks: Sequence[CheckResult], attempt: int | None) -> "Proof":
        proof = cls()
        for check in checks:
            if check.verdict != "pass" and check.attempt == attempt:
                for marks, places in ((proof.steps, check.steps), (proof.effects, check.effects)):
                    for place in places:
                        marks.setdefault(place, []).append(check)
        return proof


def timeline_rows(trial: Evidence, control: Evidence | None, proof: Proof, most: int) -> Iterator[TimelineRow]:
    """Pair a trial's steps with a control's. Beyond `most`, faults and proof are kept first, then effects."""
    own, usual = _cells(trial, proof), _cells(control or Evidence(), Proof())
    paired = [
        TimelineRow(own[step.number] if step else None, usual[other.number] if other else None)
        for step, other in aligned(trial.steps, control.steps if control else ())
    ]
    kept = set(sorted(range(len(paired)), key=lambda index: _drop_order(paired[index], proof))[:most])
    for shown, indices in groupby(range(len(paired)), kept.__contains__):
        stretch = [paired[index] for index in indices]
        yield from stretch if shown else [TimelineRow(hidden=len(stretch))]
    yield TimelineRow(own[None], usual[None] if control else None)


def _with_named_rows(effects: Sequence[Effect], named: Mapping[int, object]) -> Iterator[Effect]:
    """`effects`, with each sample of a bulk write opened up if a check `named` a row that it stands for."""
    for one in effects:
        inside = any(order in named for order in range(one.order + 1, one.order + one.stands_for))
        yield from every_row([one]) if inside else [one]


def _cells(trial: Evidence, proof: Proof) -> dict[int | None, StepCell]:
    did = effects_by_step(trial.steps, list(_with_named_rows(trial.changes, proof.effects)))
    cells: dict[int | None, StepCell] = {step.number: StepCell(step, did.get(step.number, ())) for step in trial.steps}
    return {**cells, None: StepCell(None, did.get(None, ()))}


def aligned(steps: Sequence[Step], usual: Sequence[Step]) -> Iterator[tuple[Step | None, Step | None]]:
    """Align two lists of steps. The common prefix is paired first, so a retry is the unpaired step."""
    keys, others = list(map(_alignment_key, steps)), list(map(_alignment_key, usual))
    same = shared_start(keys, others)
    yield from zip(steps[:same], usual[:same], strict=True)
    steps, usual = steps[same:], usual[same:]
    for _, start, stop, other_start, other_stop in SequenceMatcher(None, keys[same:], others[same:]).get_opcodes():
        yield from zip_longest(steps[start:stop], usual[other_start:other_stop])


def _alignment_key(step: Step) -> tuple[object, ...]:
    """Arguments are left out, so that a call with a wrong value stands beside the right one."""
    return step.call.boundary, step.call.name, step.call.edges, *(call.name for call in step.saw.calls)


def _drop_order(line: TimelineRow, proof: Proof) -> tuple[bool, ...]:
    if line.own is None or (step := line.own.step) is None:
        return (True,) * 5
    named, hit = step.number in proof.steps, bool(step.fired or step.trouble)
    return not (named and hit), not (named or hit), not line.own.effects, step.call.boundary == "model"


@dataclass(frozen=True)
class DiffRow:
    """A row as it was (`-`) or became (`+`). Each cell is its text, and whether an update changed it."""

    effect: Effect
    sign: str
    cells: list[tuple[str, bool]]


@dataclass(frozen=True)
class ResourceDiff:
    """The `total` changes to one resource. So many `more_effects` and `more_columns` are left out."""

    name: str
    total: int
    columns: list[str]
    rows: list[DiffRow]
    more_effects: int
    more_columns: int


def diffs(effects: Sequence[Effect], named: Mapping[int, object]) -> Iterator[ResourceDiff]:
    """Where there is no room for all, the effects that a check `named` and the columns that changed are kept."""
    resources: dict[tuple[str, str], list[Effect]] = {}
    for effect in _with_named_rows(effects, named):
        resources.setdefault((effect.world, effect.resource), []).append(effect)
    for (world, resource), own in resources.items():
        kept = sorted(sorted(own, key=lambda one: one.order not in named)[:_MOST_ROWS], key=lambda one: one.order)
        every = list(dict.fromkeys(name for one in kept for name in (*(one.before or ()), *one.values)))
        changed = {name for one in kept if one.op == "update" for name in one.changed}
        shown = set(sorted(every, key=lambda name: name not in changed)[:_MOST_COLUMNS])
        columns = [name for name in every if name in shown]
        rows = [row for one in kept for row in _diff_rows(one, columns)]
        name = resource if world == "default" else f"{world}: {resource}"
        yield ResourceDiff(name, count(own), columns, rows, count(own) - count(kept), len(every) - len(columns))


def _diff_rows(effect: Effect, columns: Sequence[str]) -> Iterator[DiffRow]:
    for sign, values, other in (("-", effect.before, effect.after), ("+", effect.after, effect.before)):
        if values is not None:
            yield DiffRow(effect, sign, [_diff_cell(name, values, other) for name in columns])


def _diff_cell(name: str, values: Mapping[str, Json], other: Mapping[str, Json] | None) -> tuple[str, bool]:
    text = as_text(values[name]) if name in values else ""
    changed = other is not None and (name in other, other.get(name)) != (name in values, values.get(name))
    # A long value, such as a file's text, is shown from just before its first change.
    same = shared_start(text, as_text(other.get(name))) if other and changed and len(text) > _LONGEST else 0
    start = max(same - _CONTEXT, 0)
    return "…" * bool(start) + text[start : start + _LONGEST] + "…" * (len(text) > start + _LONGEST), changed
