"""The pass rate of an experiment's recent runs."""

from collections.abc import Sequence
from typing import Literal

from faultkeep.core.data import Record
from faultkeep.core.verdict import Verdict
from faultkeep.stats.intervals import wilson
from faultkeep.stats.snapshot import Counts

THRESHOLD = 0.9


class Rate(Counts):
    """`runs` are the newest first. `experiment` is None in the one entry of a window that has no other."""

    experiment: str | None
    verdict: Verdict
    reason: str
    runs: list[str]
    pass_rate: float | None
    interval: tuple[float, float]


class Alert(Record):
    """`to` is `command` or `webhook`. One that was sent `earlier` is not repeated; one that `failed` is tried again."""

    experiment: str | None
    to: str
    status: Literal["sent", "earlier", "failed"]
    error: str = ""


class Window(Record):
    format: int = 1
    verdict: Verdict
    seconds: float
    threshold: float
    experiments: list[Rate]
    alerts: list[Alert] = []


def rate(experiment: str | None, runs: Sequence[tuple[str, Counts]], threshold: float) -> Rate:
    """Judge the pooled pass rate of `runs`, newest first. It is unknown if the unknown trials would decide it."""
    total = Counts.total(counts for _, counts in runs)
    low, high = wilson(total.passed, total.decided)
    share, wanted = f"{total.passed} of {total.counted} trials passed", f"{threshold * 100:g}%"
    needed = threshold * total.counted - 1e-9
    verdict: Verdict = "unknown"
    if not runs:
        reason = "no run started and ended in the window"
    elif total.passed + total.unknown < needed:
        verdict, reason = "fail", f"{share}, below {wanted}"
    elif not runs[0][1].decided:
        reason = f"the latest run, {runs[0][0]}, decided no trial"
    elif total.passed < needed:
        reason = f"{share}, and the {total.unknown} unknown would decide whether it reaches {wanted}"
    else:
        verdict, reason = "pass", f"{share}, at or above {wanted}"
    return Rate(
        **dict(total),
        experiment=experiment,
        verdict=verdict,
        reason=reason,
        runs=[name for name, _ in runs],
        pass_rate=round(total.passed / total.decided, 4) if total.decided else None,
        interval=(round(low, 4), round(high, 4)),
    )
