"""Seeded percentile bootstrap intervals. The same values and seed give the same interval, in any order."""

from collections.abc import Callable, Sequence
from random import Random
from statistics import fmean, quantiles

Statistic = Callable[[Sequence[float]], float]
RESAMPLES = 1000


def bootstrap(values: Sequence[float], seed: int = 0, statistic: Statistic = fmean) -> tuple[float, float]:
    """The 95% interval of a statistic of one or more values. Below some 20 values it is too narrow."""
    return _middle(resampled(values, Random(seed), statistic))


def resampled(values: Sequence[float], chance: Random, statistic: Statistic = fmean) -> list[float]:
    """The statistic of each of many samples, drawn from `values` with replacement."""
    ordered = sorted(values)
    if ordered[0] == ordered[-1]:
        return [statistic(ordered)] * RESAMPLES
    return [statistic(chance.choices(ordered, k=len(ordered))) for _ in range(RESAMPLES)]


def _middle(estimates: Sequence[float]) -> tuple[float, float]:
    cuts = quantiles(estimates, n=40, method="inclusive")
    return cuts[0], cuts[-1]
