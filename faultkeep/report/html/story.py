"""A trial's steps, each beside the step of a control that answers to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby, zip_longest

from faultkeep.core.data import shared_start
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Effect, Step
from faultkeep.core.verdict import CheckResult
from faultkeep.report.timeline import effects_by_step


@dataclass(frozen=True)
class Side:
    """A step and what the world did in it. With no step, it is the end of the trial."""

    step: Step | None
    effects: Sequence[Effect]


@dataclass(frozen=True)
class TimelineRow:
    """`own` is the trial's and `usual` the control's. A line with neither stands for so many `hidden` ones."""

    own: Side | None = None
    usual: Side | None = None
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


def lines(trial: Evidence, control: Evidence | None, proof: Proof, most: int) -> Iterator[TimelineRow]:
    """Of more than `most` steps, those are kept that tell most: faults and proof, then effects, then tool calls."""
    own, usual = _sides(trial), _sides(control or Evidence())
    paired = [
        TimelineRow(own[step.number] if step else None, usual[other.number] if other else None)
        for step, other in _aligned(trial.steps, control.steps if control else ())
    ]
    kept = set(sorted(range(len(paired)), key=lambda index: _dullness(paired[index], proof))[:most])
    for shown, indices in groupby(range(len(paired)), kept.__contains__):
        stretch = [paired[index] for index in indices]
        yield from stretch if shown else [TimelineRow(hidden=len(stretch))]
    yield TimelineRow(own[None], usual[None] if control else None)


def _sides(trial: Evidence) -> dict[int | None, Side]:
    did = effects_by_step(trial.steps, trial.changes)
    steps = {step.number: step for step in trial.steps}
    return {number: Side(steps.get(number or 0), did.get(number, ())) for number in (*steps, None)}


def _aligned(steps: Sequence[Step], usual: Sequence[Step]) -> Iterator[tuple[Step | None, Step | None]]:
    """What both began with is paired first, so that it is the retry that has no counterpart, not the first try."""
    gists, others = list(map(_gist, steps)), list(map(_gist, usual))
    same = shared_start(gists, others)
    yield from zip(steps[:same], usual[:same], strict=True)
    steps, usual = steps[same:], usual[same:]
    for _, start, stop, other_start, other_stop in SequenceMatcher(None, gists[same:], others[same:]).get_opcodes():
        yield from zip_longest(steps[start:stop], usual[other_start:other_stop])


def _gist(step: Step) -> tuple[object, ...]:
    """Arguments are left out, so that a call with a wrong value stands beside the right one."""
    return step.call.boundary, step.call.name, step.call.edges, *(call.name for call in step.saw.calls)


def _dullness(line: TimelineRow, proof: Proof) -> tuple[bool, ...]:
    if line.own is None or (step := line.own.step) is None:
        return (True,) * 5
    named, hit = step.number in proof.steps, bool(step.fired or step.trouble)
    return not (named and hit), not (named or hit), not line.own.effects, step.call.boundary == "model"
