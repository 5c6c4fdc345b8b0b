"""Where the marks of each plot go, in percent of its size."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean

from faultkeep.core.evidence import Evidence
from faultkeep.core.verdict import Verdict
from faultkeep.evidence.results import TrialResult
from faultkeep.stats.steps import measure_steps
from faultkeep.stats.usage import dollars

_MOST_BARS = 40
Spelling = Callable[[float], str]


def _count(amount: float) -> str:
    return f"{amount:,.0f}"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


@dataclass(frozen=True)
class Strip:
    """One scenario's trials along an axis. `marks` that would cover each other are one."""

    marks: list[tuple[float, Verdict]]
    centre: float
    mean: str
    range: str


@dataclass(frozen=True)
class Strips:
    """One measure from 0 to `top`, by scenario. The controls are under None."""

    title: str
    top: str
    rows: dict[str | None, Strip]


def strips(groups: Mapping[str | None, Sequence[TrialResult]], contexts: Mapping[str, int]) -> Iterator[Strips]:
    """`contexts` has each trial's largest model request. As in `usage`, only whole and exposed trials count."""
    measures: list[tuple[str, Callable[[TrialResult], float | None], Spelling]] = [
        ("Tokens", lambda trial: trial.tokens, _count),
        ("Latency", lambda trial: trial.latency, duration),
        ("Largest context, in tokens", lambda trial: contexts.get(trial.id), _count),
    ]
    whole = [(name, one) for name, own in groups.items() for one in own if one.exposed and one.latency is not None]
    if all(trial.cost is not None for _, trial in whole):
        measures.append(("Cost", lambda trial: trial.cost, lambda amount: dollars(float(f"{amount:.3g}"))))
    for title, measure, spelling in measures:
        rows: dict[str | None, list[tuple[float, Verdict]]] = {}
        for name, trial in whole:
            if (value := measure(trial)) is not None:
                rows.setdefault(name, []).append((value, trial.verdict))
        if top := max((value for own in rows.values() for value, _ in own), default=0):
            yield Strips(title, spelling(top), {name: _strip(own, top, spelling) for name, own in rows.items()})


def _strip(group: Sequence[tuple[float, Verdict]], top: float, spelling: Spelling) -> Strip:
    values = [value for value, _ in group]
    marks = sorted({(round(value / top * 100), verdict) for value, verdict in group})
    ends = " to ".join(dict.fromkeys(map(spelling, (min(values), max(values)))))
    return Strip(list(marks), round(fmean(values) / top * 100, 1), spelling(fmean(values)), ends)


@dataclass(frozen=True)
class Bar:
    """The heights of a trial's step and its control's. In a long trial, the highest of several steps."""

    steps: str
    own: float
    usual: float
    says: str


@dataclass(frozen=True)
class Bars:
    title: str
    top: str
    bars: list[Bar]


def bars(trial: Evidence, control: Evidence | None) -> Iterator[Bars]:
    """Tokens, time and context by step."""
    control = control or Evidence()
    last = max((step.number for step in (*trial.steps, *control.steps)), default=0)
    width = ceil(last / _MOST_BARS) or 1
    groups = [range(first, min(first + width, last + 1)) for first in range(1, last + 1, width)]
    for (title, spelling, own), (_, _, usual) in zip(_series(trial), _series(control), strict=True):
        if not any(own.values()):
            continue
        top, found = max((*own.values(), *usual.values())), []
        for group in groups:
            here, there = (max(values.get(number, 0) for number in group) for values in (own, usual))
            steps = str(group[0]) if len(group) == 1 else f"{group[0]}-{group[-1]}"
            says = f"step {steps}: {spelling(here)}" + (f", control {spelling(there)}" if control.steps else "")
            found.append(Bar(steps, round(here / top * 100, 1), round(there / top * 100, 1), says))
        yield Bars(title, spelling(top), found)


def _series(trial: Evidence) -> list[tuple[str, Spelling, dict[int, float]]]:
    return [
        ("Tokens", _count, {step.number: step.tokens for step in trial.steps}),
        ("Latency", duration, {step.number: step.took for step in trial.steps}),
        ("Context, in tokens", _count, {one.step: one.context_tokens or 0 for one in measure_steps(trial)}),
    ]
