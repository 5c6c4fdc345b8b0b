"""Many exact tests at once, with one error rate for them all."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from math import comb, exp, log
from typing import NamedTuple, TypeAlias

# Equal probabilities may differ in their last digits.
_ROUNDING = 1 + 1e-9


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
Question: TypeAlias = Sequence[ContingencyTable]
_Margins: TypeAlias = tuple[tuple[int, int, int], ...]


def p_values(questions: Sequence[Question]) -> list[float]:
    """One-sided p-values, adjusted so that the chance of any false one at or below a level is at most that level.

    For one table the test is Fisher's. For several, each case is compared only with itself (the exact
    Cochran-Mantel-Haenszel test), so a change in the mix of cases is not taken for a change in the agent.
    The adjustment is Bonferroni's for discrete tests: each question adds only the chance that it could have
    come out as extreme. So cases that always pass cost the others no power.
    """
    margins = [tuple((t.hits_before + t.hits_after, t.before, t.after) for t in tables) for tables in questions]
    raw = [
        _tails(margin)[sum(min(t.hits_before, t.after - t.hits_after) for t in tables)]
        for margin, tables in zip(margins, questions, strict=True)
    ]
    family = [(_tails(margin), count) for margin, count in Counter(margins).items()]

    def adjusted(p: float) -> float:
        reached = ((tails, bisect_right(tails, p * _ROUNDING), count) for tails, count in family)
        return min(1.0, sum(tails[index - 1] * count for tails, index, count in reached if index))

    known = {p: float(f"{adjusted(p):.9g}") for p in set(raw)}
    return [known[p] for p in raw]


def sequential_p_values(questions: Sequence[Question]) -> list[float]:
    """As `p_values`, for runs whose own results decided when they stopped. Fisher's test does not hold for those.

    Each is one over a likelihood ratio: of rates drawn uniformly, against the likeliest rates that did not rise.
    That ratio averages at most 1 under any rule for stopping. It needs more trials to show the same thing.
    """
    return [min(1.0, len(questions) * exp(-max(sum(map(_log_ratio, tables)), 0))) for tables in questions]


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
