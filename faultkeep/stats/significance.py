"""Whether a difference between counts is more than chance."""

from collections.abc import Sequence
from math import exp, fsum, lgamma
from typing import Literal

_TIE = 1e-8


def fisher(a: int, b: int, c: int, d: int, alternative: Literal["two-sided", "less", "greater"] = "two-sided") -> float:
    """The p-value of Fisher's exact test on the table [[a, b], [c, d]]. `greater` asks whether `a` is too large."""
    first, second, column = a + b, c + d, a + c
    # The logarithm of each table's chance, less a constant. Exact counts would take time quadratic in the trials.
    logs = {
        k: -fsum(lgamma(cell + 1) for cell in (k, first - k, column - k, second - column + k))
        for k in range(max(0, column - second), min(first, column) + 1)
    }
    top = max(logs.values())
    if alternative == "two-sided":
        extreme = [log for log in logs.values() if log <= logs[a] + _TIE]
    else:
        extreme = [log for k, log in logs.items() if (k <= a if alternative == "less" else k >= a)]
    return fsum(exp(log - top) for log in extreme) / fsum(exp(log - top) for log in logs.values())


def benjamini_hochberg(p_values: Sequence[float]) -> list[float]:
    """The p-values adjusted for the false discovery rate, in the order given."""
    adjusted, lowest = [1.0] * len(p_values), 1.0
    for rank, index in reversed(list(enumerate(sorted(range(len(p_values)), key=p_values.__getitem__), 1))):
        adjusted[index] = lowest = min(lowest, p_values[index] * len(p_values) / rank)
    return adjusted
