"""The geometry of the SVG figures: usage plots, in percent of their size, and the graph of agents."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import fmean

from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step
from faultkeep.core.verdict import Verdict
from faultkeep.evidence.results import TrialResult
from faultkeep.report.html.rows import aligned
from faultkeep.stats.usage import dollars, measure_steps

_MOST_BARS = 40
Formatter = Callable[[float], str]
WIDTH, HEIGHT = 150, 34
_ACROSS, _DOWN, _MARGIN, _MOST_EDGES = 230, 62, 44, 200
# Each edge, with the kinds of fault that fired on it.
Edges = dict[tuple[str, str], set[str]]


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
    measures: list[tuple[str, Callable[[TrialResult], float | None], Formatter]] = [
        ("Tokens", lambda trial: trial.tokens, _count),
        ("Latency", lambda trial: trial.latency, duration),
        ("Largest context, in tokens", lambda trial: contexts.get(trial.id), _count),
    ]
    whole = [(name, one) for name, own in groups.items() for one in own if one.exposed and one.latency is not None]
    if all(trial.cost is not None for _, trial in whole):
        measures.append(("Cost", lambda trial: trial.cost, lambda amount: dollars(float(f"{amount:.3g}"))))
    for title, measure, formatter in measures:
        rows: dict[str | None, list[tuple[float, Verdict]]] = {}
        for name, trial in whole:
            if (value := measure(trial)) is not None:
                rows.setdefault(name, []).append((value, trial.verdict))
        if top := max((value for own in rows.values() for value, _ in own), default=0):
            yield Strips(title, formatter(top), {name: _strip(own, top, formatter) for name, own in rows.items()})


def _strip(group: Sequence[tuple[float, Verdict]], top: float, formatter: Formatter) -> Strip:
    values = [value for value, _ in group]
    marks = sorted({(round(value / top * 100), verdict) for value, verdict in group})
    ends = " to ".join(dict.fromkeys(map(formatter, (min(values), max(values)))))
    return Strip(list(marks), round(fmean(values) / top * 100, 1), formatter(fmean(values)), ends)


@dataclass(frozen=True)
class Bar:
    """The heights of a trial's step and its control's. In a long trial, the highest of several steps."""

    steps: str
    own: float
    usual: float
    caption: str


@dataclass(frozen=True)
class Bars:
    title: str
    top: str
    bars: list[Bar]


def bars(trial: Evidence, control: Evidence | None) -> Iterator[Bars]:
    """Tokens, time and context by step, each beside the control's step that the timeline pairs it with."""
    control = control or Evidence()
    pairs = list(aligned(trial.steps, control.steps))
    width = ceil(len(pairs) / _MOST_BARS) or 1
    groups = [pairs[first : first + width] for first in range(0, len(pairs), width)]
    for (title, formatter, own), (_, _, usual) in zip(_series(trial), _series(control), strict=True):
        if not any(own.values()):
            continue
        top, found = max((*own.values(), *usual.values())), []
        for group in groups:
            steps, here = _highest([step for step, _ in group if step], own)
            others, there = _highest([step for _, step in group if step], usual)
            caption = f"step {steps}: {formatter(here)}" if steps else "not in this trial"
            if control.steps:
                caption += f", control step {others}: {formatter(there)}" if others else ", not in the control"
            found.append(Bar(steps or "\N{EN DASH}", round(here / top * 100, 1), round(there / top * 100, 1), caption))
        yield Bars(title, formatter(top), found)


def _highest(steps: Sequence[Step], values: Mapping[int, float]) -> tuple[str, float]:
    """The range of the numbers of `steps`, and the highest of their `values`."""
    ends = dict.fromkeys(str(step.number) for step in (*steps[:1], *steps[-1:]))
    return "-".join(ends), max((values.get(step.number, 0) for step in steps), default=0)


def _series(trial: Evidence) -> list[tuple[str, Formatter, dict[int, float]]]:
    return [
        ("Tokens", _count, {step.number: step.tokens for step in trial.steps}),
        ("Latency", duration, {step.number: step.took for step in trial.steps}),
        ("Context, in tokens", _count, {one.step: one.context_tokens or 0 for one in measure_steps(trial)}),
    ]


@dataclass(frozen=True)
class Graph:
    """`nodes` have their top left corners. Each of `arrows` is its ends, its SVG path and its faults."""

    width: int
    height: int
    nodes: dict[str, tuple[int, int]]
    arrows: list[tuple[str, str, str, list[str]]]


def edges_of(trial: Evidence) -> Edges:
    edges: Edges = {edge: set() for edge in trial.edges}
    for step in trial.steps:
        for name in step.call.edges:
            source, _, target = name.partition("->")
            edges[source, target].update(fault.kind for fault in step.fired)
    return edges


def graph(edges: Edges) -> Graph | None:
    """A node stands one column after the first that handed it something. Edges come in the order of first use."""
    shown = list(edges)[:_MOST_EDGES]
    columns: dict[str, int] = {}
    for source, target in shown:
        columns.setdefault(target, columns.setdefault(source, 0) + 1)
    if not columns:
        return None
    nodes = dict(_places(columns))
    arrows = [(a, b, _path(nodes[a], nodes[b]), sorted(edges[a, b])) for a, b in shown]
    right, bottom = (max(place[axis] for place in nodes.values()) for axis in (0, 1))
    return Graph(right + WIDTH + 2, bottom + HEIGHT + _MARGIN, nodes, arrows)


def _places(columns: Mapping[str, int]) -> Iterator[tuple[str, tuple[int, int]]]:
    filled: dict[int, int] = {}
    for name, column in columns.items():
        filled[column] = row = filled.get(column, -1) + 1
        yield name, (1 + column * _ACROSS, _MARGIN + row * _DOWN)


def _path(source: tuple[int, int], target: tuple[int, int]) -> str:
    """Straight on to the next column; else in an arc, above the nodes going forward and below them going back."""
    (x, y), (to_x, to_y) = source, target
    if to_x - x == _ACROSS:
        x, y, to_y = x + WIDTH, y + HEIGHT // 2, to_y + HEIGHT // 2
        return f"M{x} {y}C{x + 40} {y} {to_x - 40} {to_y} {to_x} {to_y}"
    side, bend = (0, -_MARGIN) if to_x > x else (HEIGHT, _MARGIN)
    x, y, to_x, to_y = x + WIDTH // 2 - 16, y + side, to_x + WIDTH // 2 + 16, to_y + side
    return f"M{x} {y}C{x} {y + bend} {to_x} {to_y + bend} {to_x} {to_y}"
