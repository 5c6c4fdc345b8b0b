"""Comparing a run with its baseline. No server is needed."""

from collections.abc import Collection
from pathlib import Path

import faultkeep.stats.compare
import faultkeep.stats.drift
from faultkeep.api.baselines import LoadedSnapshot, read
from faultkeep.core.errors import BadInput
from faultkeep.core.text import suggestion
from faultkeep.stats.compare import ALPHA, MARGIN, Comparison
from faultkeep.stats.drift import ASPECTS, TOLERANCE, Drift


def compare(baseline: str | Path, run: str | Path, *, alpha: float = ALPHA, margin: float = MARGIN) -> Comparison:
    """Test `run` for a significant regression, or a new unsafe effect, against `baseline`.

    Each is a run's id, a baseline file, or a file with the output of `run --json`. `alpha` is the significance level,
    and `margin` the drop in pass rate that a pass rules out.

    Returns the verdict, with one for each scenario. Raises BadInput for a bad argument or a search's run, and
        Unavailable if a run's evidence is missing.
    """
    if not 0 < alpha <= 0.5:
        raise BadInput("alpha must be above 0 and at most 0.5, as in 0.05.")
    if not 0 < margin <= 1:
        raise BadInput("the margin must be above 0 and at most 1: 0.2 is a drop of 20 points.")
    before, after = _in_order(baseline, run)
    result = faultkeep.stats.compare.compare(before.snapshot, after.snapshot, alpha, margin)
    if before.started and after.started and before.started > after.started:
        note = f"{result.baseline} is the later run, but was given as the baseline"
        return result.replace(notes=[*result.notes, note])
    return result


def drift(
    baseline: str | Path,
    run: str | Path,
    *,
    only: Collection[str] = (),
    ignore: Collection[str] = (),
    tolerance: float = TOLERANCE,
) -> Drift:
    """Find what changed from `baseline` to `run`. Each is a run's id or a baseline file.

    `only` and `ignore` select aspects, and `tolerance` is the share by which an amount may move.

    Returns the verdict, with each aspect's changes. Raises BadInput for a bad argument or a file that has only counts,
        and Unavailable if a run's evidence is missing.
    """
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
    return faultkeep.stats.drift.drift(before.snapshot, after.snapshot, aspects, tolerance)


def _in_order(baseline: str | Path, run: str | Path) -> tuple[LoadedSnapshot, LoadedSnapshot]:
    """Read both sides. A saved baseline comes first in either position, or a regression would pass as a gain."""
    first, second = read(baseline), read(run)
    return (second, first) if second.saved and not first.saved else (first, second)
