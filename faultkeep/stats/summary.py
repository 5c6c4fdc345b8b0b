"""What the trials of a scenario show together."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from faultkeep.core.data import Record
from faultkeep.core.verdict import Verdict
from faultkeep.stats.bootstrap import bootstrap
from faultkeep.stats.intervals import pass_hat

_MOST_K = 10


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
