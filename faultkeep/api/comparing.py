"""Setting a run beside its baseline. None of it needs a server."""

from collections.abc import Collection
from pathlib import Path

from faultkeep.api.baselines import Source, read
from faultkeep.core.errors import BadInput
from faultkeep.core.text import suggestion
from faultkeep.stats import compare as comparing
from faultkeep.stats import drift as drifting
from faultkeep.stats.compare import ALPHA, MARGIN, Comparison
from faultkeep.stats.drift import ASPECTS, TOLERANCE, Drift


def compare(baseline: str | Path, run: str | Path, *, alpha: float = ALPHA, margin: float = MARGIN) -> Comparison:
    """Whether `run` is worse than `baseline`. Each is a run's id, a baseline file, or the output of `run --json`."""
    if not 0 < alpha <= 0.5:
        raise BadInput("alpha must be above 0 and at most 0.5, as in 0.05.")
    if not 0 < margin <= 1:
        raise BadInput("the margin must be above 0 and at most 1: 0.2 is a drop of 20 points.")
    before, after = _in_order(baseline, run)
    result = comparing.compare(before.snapshot, after.snapshot, alpha, margin)
    if before.started and after.started and before.started > after.started:
        return result.replace(
            notes=[*result.notes, f"{result.baseline} is the later run, but was given as the baseline"]
        )
    return result


def drift(
    baseline: str | Path,
    run: str | Path,
    *,
    only: Collection[str] = (),
    ignore: Collection[str] = (),
    tolerance: float = TOLERANCE,
) -> Drift:
    """What has changed from `baseline` to `run`, in the aspects chosen. Each is a run's id or a baseline file."""
    for name in (*only, *ignore):
        if name not in ASPECTS:
            raise BadInput(f"there is no aspect '{name}'. {suggestion(name, ASPECTS)}")
    if not (aspects := [name for name in ASPECTS if name in (only or ASPECTS) and name not in ignore]):
        raise BadInput("every aspect is ignored, so there is nothing to compare.")
    if not 0 <= tolerance < float("inf"):
        raise BadInput("the tolerance must be a share from 0, as in 0.2.")
    before, after = _in_order(baseline, run)
    for snapshot, _, started in (before, after):
        if started is None and not any(case.behaviour for case in snapshot.cases):
            raise BadInput(
                f"the file of {snapshot.run} has verdicts, but no prompts or tool results. "
                f"Give the run's id, or a file from: faultkeep drift {snapshot.run} --save FILE"
            )
    return drifting.drift(before.snapshot, after.snapshot, aspects, tolerance)


def _in_order(baseline: str | Path, run: str | Path) -> tuple[Source, Source]:
    """A saved baseline is the baseline wherever it stands: read backwards, a regression would pass as a gain."""
    first, second = read(baseline), read(run)
    return (second, first) if second.saved and not first.saved else (first, second)
