"""Estimates over trials: confidence intervals, sample sizes and pass^k."""

from collections import Counter
from collections.abc import Sequence
from math import ceil, comb, sqrt
from random import Random
from statistics import NormalDist, fmean, quantiles

from faultkeep.core.data import Record
from faultkeep.core.verdict import Verdict

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 1000
_MOST_K = 10


def wilson(successes: int, total: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion. With no trials it is all of 0 to 1."""
    if total == 0:
        return 0.0, 1.0
    centre = successes + _Z**2 / 2
    spread = _Z * sqrt(successes * (total - successes) / total + _Z**2 / 4)
    low = 0.0 if successes == 0 else (centre - spread) / (total + _Z**2)
    high = 1.0 if successes == total else (centre + spread) / (total + _Z**2)
    return low, high


def trials_to_reach(rate: float) -> int:
    """The fewest trials, all passing, whose interval lies at or above `rate`. `rate` is below 1."""
    total = max(1, int(_Z**2 * rate / (1 - rate)))
    while wilson(total, total)[0] < rate:
        total += 1
    return total


def trials_to_exclude(observed: float, rate: float) -> int:
    """How many trials it takes for the interval around the `observed` rate to exclude a different `rate`."""
    return ceil(_Z**2 * rate * (1 - rate) / (observed - rate) ** 2)


def pass_hat(tasks: Sequence[tuple[int, int]], k: int) -> float:
    """pass^k: the chance that k trials of one task all pass, averaged over tasks. A task is (passed, trials)."""
    return fmean(comb(passed, k) / comb(total, k) for passed, total in tasks)


def bootstrap(values: Sequence[float], seed: int = 0) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the mean, whatever the order. It is too narrow below 20 values."""
    ordered, rng = sorted(values), Random(seed)
    if ordered[0] == ordered[-1]:
        return fmean(ordered), fmean(ordered)
    means = [fmean(rng.choices(ordered, k=len(ordered))) for _ in range(_RESAMPLES)]
    cuts = quantiles(means, n=40, method="inclusive")
    return cuts[0], cuts[-1]


class Estimate(Record):
    """The mean over so many `trials`, with its 95% bootstrap interval. One trial gives none."""

    mean: float
    interval: tuple[float, float] | None
    trials: int

    @classmethod
    def of(cls, values: Sequence[float | None], seed: int) -> "Estimate | None":
        """None if a value is missing: the mean of the rest would mislead."""
        known = [value for value in values if value is not None]
        if not known or len(known) < len(values):
            return None
        low, high = (round(end, 10) for end in bootstrap(known, seed))
        return cls(mean=round(fmean(known), 10), interval=(low, high) if len(known) > 1 else None, trials=len(known))


class Usage(Record):
    """Per trial: tokens, dollars and seconds."""

    tokens: Estimate | None = None
    cost: Estimate | None = None
    latency: Estimate | None = None


def pass_k(verdicts: Sequence[tuple[int, Verdict]]) -> dict[int, float]:
    """pass^k from each trial's task and verdict, for each k that every task has enough decided trials for."""
    counts = Counter(verdicts)
    tasks = [(counts[task, "pass"], counts[task, "pass"] + counts[task, "fail"]) for task in dict(verdicts)]
    most = min((total for _, total in tasks), default=0)
    return {k: round(pass_hat(tasks, k), 4) for k in range(1, min(most, _MOST_K) + 1)}
