"""A measurement beside its baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.speed.usage import Usage


@dataclass(frozen=True)
class Figure:
    """`most` bounds ours over the baseline; or, if `added`, ours less the baseline.

    `floor` is what is left of ours with none of the time that Faultkeep's own code takes.
    """

    measure: str
    ours: float
    baseline_is: str
    baseline: float
    unit: str
    most: float
    added: bool = False
    usage: Usage | None = None
    floor: float | None = None

    @property
    def ratio(self) -> float:
        return self.ours - self.baseline if self.added else self.ours / self.baseline

    @property
    def reached(self) -> bool:
        return self.ratio <= self.most

    @property
    def cells(self) -> list[str]:
        ratio, most = (f"+{one:.0f} {self.unit}" if self.added else f"{one:.3g}" for one in (self.ratio, self.most))
        ours, baseline = (f"{one:.{1 if one < 100 else 0}f} {self.unit}" for one in (self.ours, self.baseline))
        floor = "" if self.floor is None else f"; floor {self.floor / self.baseline:.3g}"
        missed = f"**no**{floor}"
        return [self.measure, ours, self.baseline_is, baseline, ratio, most, "yes" if self.reached else missed]


def table(figures: Sequence[Figure]) -> str:
    heads = ["Measure", "Faultkeep", "Baseline", "Its figure", "Ratio", "At most", "Reached"]
    return _markdown(heads, [figure.cells for figure in figures])


def profile(figures: Sequence[Figure]) -> str:
    heads = ["Processor seconds", "Temporal's server", "The worker", "Agents, tools and the rest", "Cores kept busy"]
    return _markdown(heads, [[figure.measure, *figure.usage.cells] for figure in figures if figure.usage])


def _markdown(heads: list[str], cells: list[list[str]]) -> str:
    rows = [f"| {' | '.join(row)} |" for row in (heads, *cells)]
    return "\n".join([rows[0], "|---" * len(heads) + "|", *rows[1:]])
