"""A test of a rate that may be repeated after every trial, and keeps its error rate."""

from math import exp, log

EARLY_ERROR = 0.01
# The alternatives, as shares of the way from the rate to certainty.
_STRIDES = (1, 3 / 4, 1 / 2, 1 / 4, 1 / 8, 1 / 16)


def shown_above(rate: float, hits: int, total: int) -> bool:
    """Whether the true rate is above `rate`. If it is not, the chance that this ever says so is at most `EARLY_ERROR`.

    The mean of the alternatives' likelihood ratios is then a supermartingale that starts at 1, and Ville's inequality
    bounds its peak. With tasks of unlike rates that holds for their mean, at the end of each round of all tasks.
    """
    if not 0 < rate < 1:
        return False
    misses = total - hits
    logs = [
        hits * log(1 + stride * (1 - rate) / rate) + (misses * log(1 - stride) if misses else 0)
        for stride in _STRIDES
        if stride < 1 or not misses
    ]
    enough = len(_STRIDES) / EARLY_ERROR
    return max(logs) >= log(enough) or sum(map(exp, logs)) >= enough
