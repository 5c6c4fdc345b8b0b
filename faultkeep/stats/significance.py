"""Significance tests: exact ones, corrections for running many, and one that may be repeated after each trial."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from math import comb, exp, fsum, lgamma, log
from typing import NamedTuple, TypeAlias

_TIE = 1e-8
# Equal probabilities may differ in their last digits.
_ROUNDING = 1 + 1e-9
EARLY_ERROR = 0.01
# The alternatives, as shares of the way from the rate to certainty.
_STRIDES = (1, 3 / 4, 1 / 2, 1 / 4, 1 / 8, 1 / 16)


def fisher(a: int, b: int, c: int, d: int) -> float:
    """The two-sided p-value of Fisher's exact test on the table [[a, b], [c, d]]."""
    first, second, column = a + b, c + d, a + c
    # The logarithm of each table's chance, less a constant. Exact counts would take time quadratic in the trials.
    logs = {
        k: -fsum(lgamma(cell + 1) for cell in (k, first - k, column - k, second - column + k))
        for k in range(max(0, column - second), min(first, column) + 1)
    }
    top = max(logs.values())
    extreme = [weight for weight in logs.values() if weight <= logs[a] + _TIE]
    return fsum(exp(weight - top) for weight in extreme) / fsum(exp(weight - top) for weight in logs.values())


def benjamini_hochberg(p_values: Sequence[float]) -> list[float]:
    """The p-values adjusted for the false discovery rate, in the order given."""
    adjusted, lowest = [1.0] * len(p_values), 1.0
    for rank, index in reversed(list(enumerate(sorted(range(len(p_values)), key=p_values.__getitem__), 1))):
        adjusted[index] = lowest = min(lowest, p_values[index] * len(p_values) / rank)
    return adjusted


class ContingencyTable(NamedTuple):
    """In how many trials of one case something happened, before and after."""

    hits_before: int
    before: int
    hits_after: int
    after: int

    @property
    def varies(self) -> bool:
        """Whether the hits could have fallen otherwise between the two sides."""
        return bool(self.before and self.after) and 0 < self.hits_before + self.hits_after < self.before + self.after

    @property
    def inverse(self) -> "ContingencyTable":
        """The trials in which it did not happen."""
        return ContingencyTable(self.before - self.hits_before, self.before, self.after - self.hits_after, self.after)


# "Does it happen more often than before, in these cases together?"
Hypothesis: TypeAlias = Sequence[ContingencyTable]
_Margins: TypeAlias = tuple[tuple[int, int, int], ...]


def p_values(hypotheses: Sequence[Hypothesis]) -> list[float]:
    """One-sided p-values, adjusted so that the chance of any false one at or below a level is at most that level.

    For one table the test is Fisher's. For several, each case is compared only with itself (the exact
    Cochran-Mantel-Haenszel test), so a change in the mix of cases is not taken for a change in the agent.
    The adjustment is Bonferroni's for discrete tests: each question adds only the chance that it could have
    come out as extreme. So cases that always pass cost the others no power.
    """
    margins = [tuple((t.hits_before + t.hits_after, t.before, t.after) for t in tables) for tables in hypotheses]
    raw = [
        _tails(margin)[sum(min(t.hits_before, t.after - t.hits_after) for t in tables)]
        for margin, tables in zip(margins, hypotheses, strict=True)
    ]
    family = [(_tails(margin), count) for margin, count in Counter(margins).items()]

    def adjusted(p: float) -> float:
        reached = ((tails, bisect_right(tails, p * _ROUNDING), count) for tails, count in family)
        return min(1.0, sum(tails[index - 1] * count for tails, index, count in reached if index))

    known = {p: float(f"{adjusted(p):.9g}") for p in set(raw)}
    return [known[p] for p in raw]


def sequential_p_values(hypotheses: Sequence[Hypothesis]) -> list[float]:
    """As `p_values`, for runs whose own results decided when they stopped. Fisher's test does not hold for those.

    Each is one over a likelihood ratio: of rates drawn uniformly, against the likeliest rates that did not rise.
    That ratio averages at most 1 under any rule for stopping. It needs more trials to show the same thing.
    """
    return [min(1.0, len(hypotheses) * exp(-max(sum(map(_log_ratio, tables)), 0))) for tables in hypotheses]


def _log_ratio(table: ContingencyTable) -> float:
    sides = [(table.hits_before, table.before), (table.hits_after, table.after)]
    mixture = -sum(log((trials + 1) * comb(trials, hits)) for hits, trials in sides)
    if table.hits_after * table.before > table.hits_before * table.after:
        sides = [(table.hits_before + table.hits_after, table.before + table.after)]
    return mixture - sum(n * log(n / trials) for hits, trials in sides for n in (hits, trials - hits) if n)


@lru_cache(maxsize=4096)
def _tails(margins: _Margins) -> list[float]:
    """The p-value of each possible outcome, from the one with the most hits after."""
    chances = [1.0]
    for hits, before, after in margins:
        ways = comb(before + after, hits)
        outcomes = range(min(hits, after), max(0, hits - before) - 1, -1)
        own = [comb(after, late) * comb(before, hits - late) / ways for late in outcomes]
        summed = [0.0] * (len(chances) + len(own) - 1)
        for i, one in enumerate(chances):
            for j, other in enumerate(own):
                summed[i + j] += one * other
        chances = summed
    return list(accumulate(chances))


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
