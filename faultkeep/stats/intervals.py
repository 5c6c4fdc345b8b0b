"""Statistics over trials."""

from collections.abc import Sequence
from math import ceil, comb, sqrt
from statistics import NormalDist, fmean

_Z = NormalDist().inv_cdf(0.975)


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


def trials_to_part(observed: float, rate: float) -> int:
    """How many trials it takes for the interval around `observed` to leave out `rate`, which is another."""
    return ceil(_Z**2 * rate * (1 - rate) / (observed - rate) ** 2)


def pass_hat(tasks: Sequence[tuple[int, int]], k: int) -> float:
    """pass^k: the chance that k trials of one task all pass, averaged over tasks. A task is (passed, trials)."""
    return fmean(comb(passed, k) / comb(total, k) for passed, total in tasks)
