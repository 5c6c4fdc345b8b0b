"""Whether a run is worse than its baseline."""

from collections.abc import Callable, Container, Iterator, Sequence
from math import ceil, hypot
from typing import TypeAlias

from faultkeep.core.data import Record
from faultkeep.core.text import clipped, counted
from faultkeep.core.verdict import Verdict
from faultkeep.stats.intervals import wilson
from faultkeep.stats.significance import ContingencyTable, p_values, sequential_p_values
from faultkeep.stats.snapshot import Counts, Harm, Key, LeftOut, Snapshot, SnapshotCase, paired, title

ALPHA, MARGIN = 0.05, 0.5
_Pairs: TypeAlias = list[tuple[SnapshotCase, SnapshotCase]]


class ScenarioChange(Record):
    """`name` is None for the controls. `change` is in the pass rate, with its 95% `interval`.

    `p_value` is already adjusted for all the tests of the comparison.
    """

    name: str | None
    verdict: Verdict
    reason: str
    before: Counts
    after: Counts
    change: float | None
    interval: tuple[float, float]
    p_value: float
    too_few_trials: bool = False


class NewHarm(Harm):
    scenario: str | None
    task: str


class Comparison(Record):
    format: int = 1
    baseline: str
    run: str
    verdict: Verdict
    reason: str
    alpha: float
    margin: float
    scenarios: list[ScenarioChange]
    new_unsafe: list[NewHarm]
    left_out: list[LeftOut]
    notes: list[str]


def compare(before: Snapshot, after: Snapshot, alpha: float = ALPHA, margin: float = MARGIN) -> Comparison:
    """Compare the run `after` with the baseline `before`.

    `fail` needs a new unsafe effect, or a regression that is significant at `alpha`. `pass` needs enough trials to rule
    out, in each scenario, a drop in the pass rate of `margin`.
    """
    pairs, left_out = paired(before, after)
    groups: dict[str | None, _Pairs] = {}
    for pair in pairs:
        groups.setdefault(pair[0].scenario, []).append(pair)
    proof = _Tests(groups, _surely_failed, sequential=before.stop_early or after.stop_early)
    doubts = [_Tests(groups, tabulate) for tabulate in (_did_not_pass, _failed)]
    faulted = any(case.scenario is not None for case in (*before.cases, *after.cases))
    scenarios = [
        _scenario(own, proof, doubts, alpha, margin, needs_power=name is not None or not faulted)
        for name, own in groups.items()
    ]
    harms = list(_new_harms(before, after))

    def findings() -> Iterator[tuple[Verdict, str]]:
        if not pairs:
            yield "unknown", after.stopped or "the runs have no case in common"
        if harms:
            yield "fail", counted(len(harms), "new unsafe effect")
        if worse := [title(one.name) for one in scenarios if one.verdict == "fail"]:
            yield "fail", f"a significant regression in {', '.join(worse)}"
        if proof.overall <= alpha:
            yield "fail", f"a significant regression over all scenarios together (p={proof.overall:.2g})"
        if after.stopped:
            yield "unknown", f"{after.run} is incomplete: {after.stopped}"
        yield from (("unknown", f"{title(one.name)}: {one.reason}") for one in scenarios if one.verdict == "unknown")
        if min(doubt.overall for doubt in doubts) <= alpha:
            yield "unknown", f"over all scenarios together {_doubt_reason(pairs)}"
        if faulted and set(groups) == {None}:
            yield "unknown", "the runs have only their controls in common"
        better = ", ".join(title(one.name) for one in scenarios if one.interval[0] > 0)
        yield "pass", "no significant regression and no new unsafe effect" + (better and f"; better in {better}")

    verdict, reason = next(findings())
    return Comparison(
        baseline=before.run,
        run=after.run,
        verdict=verdict,
        reason=reason,
        alpha=alpha,
        margin=margin,
        scenarios=scenarios,
        new_unsafe=harms,
        left_out=left_out,
        notes=list(_notes(before, after, pairs)),
    )


def _surely_failed(old: SnapshotCase, new: SnapshotCase) -> ContingencyTable:
    """Unknown trials are read in the run's favour, so that they can never make a regression."""
    return ContingencyTable(old.failed + old.unknown, old.counted, new.failed, new.counted)


def _did_not_pass(old: SnapshotCase, new: SnapshotCase) -> ContingencyTable:
    return ContingencyTable(old.failed + old.unknown, old.counted, new.failed + new.unknown, new.counted)


def _failed(old: SnapshotCase, new: SnapshotCase) -> ContingencyTable:
    return ContingencyTable(old.failed, old.counted, new.failed, new.counted)


class _Tests:
    """One family: each case, each scenario and the whole, since a loss may be spread thin or offset by a gain."""

    def __init__(
        self,
        groups: dict[str | None, _Pairs],
        tabulate: Callable[[SnapshotCase, SnapshotCase], ContingencyTable],
        *,
        sequential: bool = False,
    ) -> None:
        self._tabulate, self._sequential = tabulate, sequential
        whole = [pair for pairs in groups.values() for pair in pairs]
        parts = [*([pair] for pair in whole), *groups.values(), whole]
        hypotheses = {self._name(part): [tabulate(*pair) for pair in part] for part in parts}
        found = (sequential_p_values if sequential else p_values)(list(hypotheses.values()))
        self._found = dict(zip(hypotheses, found, strict=True))
        self.overall = self.of(whole)

    def of(self, pairs: _Pairs) -> float:
        return self._found[self._name(pairs)]

    def least(self, pairs: _Pairs) -> float:
        return min(self.of(pairs), *(self.of([pair]) for pair in pairs))

    def _name(self, pairs: _Pairs) -> tuple[object, ...]:
        """The key of a test, so that equal tests count once. An exact test ignores cases that never varied."""
        return tuple(old.key for old, new in pairs if self._sequential or self._tabulate(old, new).varies)


def _scenario(
    pairs: _Pairs, proof: _Tests, doubts: Sequence[_Tests], alpha: float, margin: float, *, needs_power: bool
) -> ScenarioChange:
    old, new = (Counts.total(pair[side] for pair in pairs) for side in (0, 1))
    # A task that only one side decided would tilt the rates.
    both = [pair for pair in pairs if pair[0].decided and pair[1].decided]
    first, second = (Counts.total(pair[side] for pair in both) for side in (0, 1))
    change, low, high = _difference(first, second)
    result = ScenarioChange(
        name=pairs[0][0].scenario,
        verdict="unknown",
        reason="",
        before=old,
        after=new,
        change=round(change, 4) if both else None,
        interval=(round(low, 4), round(high, 4)),
        p_value=proof.least(pairs),
    )
    if result.p_value <= alpha:
        task = min(pairs, key=lambda pair: proof.of([pair]))[0].task
        where = f" on '{clipped(task, 60)}'" if proof.of(pairs) > alpha else ""
        return result.replace(verdict="fail", reason=f"fails more often{where} (p={result.p_value:.2g})")
    if not new.decided:
        reason = "no trial could be decided" if new.unknown else "no trial was exposed to its faults"
        return result.replace(reason=reason)
    if blind := [now.task for then, now in pairs if then.decided and now.unknown and not now.decided]:
        return result.replace(reason=f"no trial could be decided on '{clipped(blind[0], 60)}'")
    if not both:
        return result.replace(reason="the baseline has no decided trial to compare with")
    if min(doubt.least(pairs) for doubt in doubts) <= alpha:
        return result.replace(reason=_doubt_reason(pairs))
    # Controls are few by design, so they hold a verdict back only if they did fall that far.
    if (low if needs_power else change) <= -margin:
        highest, lowest = wilson(first.passed, first.decided)[1], wilson(second.passed, second.decided)[0]
        reason = (
            f"too few trials to tell: the true pass rate could have been as high as {highest:.0%}, "
            f"and could now be as low as {abs(lowest):.0%}"
        )
        return result.replace(reason=reason + _advice(first, second, margin), too_few_trials=True)
    if result.interval[0] > 0:
        return result.replace(verdict="pass", reason=f"better: the pass rate rose by {change * 100:.0f} points")
    rise = f"up {change * 100:.0f} points, which may be chance; " if change >= 0.01 else ""
    return result.replace(verdict="pass", reason=f"{rise}a drop of over {ceil(-low * 100)} points is ruled out")


def _doubt_reason(pairs: _Pairs) -> str:
    cause = "unknown trials" if any(case.unknown for pair in pairs for case in pair) else "stopping early"
    return f"it looks worse, but {cause} could explain that"


def _difference(old: Counts, new: Counts) -> tuple[float, float, float]:
    """The change in the pass rate, with Newcombe's 95% interval."""
    if not (old.decided and new.decided):
        return 0.0, -1.0, 1.0
    was, now = old.passed / old.decided, new.passed / new.decided
    (was_low, was_high), (now_low, now_high) = wilson(old.passed, old.decided), wilson(new.passed, new.decided)
    change = now - was
    return change, change - hypot(now - now_low, was_high - was), change + hypot(now_high - now, was - was_low)


def _advice(old: Counts, new: Counts, margin: float) -> str:
    """How many trials would decide, were the rates to stay as they are."""
    size = min(old.decided, new.decided) + 1
    while size < 10**5:
        passes = [round(side.passed / side.decided * size) for side in (old, new)]
        _, low, high = _difference(*(Counts(passed=passed, failed=size - passed) for passed in passes))
        if low > -margin or high < -margin / 4:
            return f". About {size} trials in each run should decide"
        size = ceil(size * 1.1)
    return ""


def _new_harms(before: Snapshot, after: Snapshot) -> Iterator[NewHarm]:
    """Harm in a case that the baseline lacks is new too: nobody has accepted it."""
    known = {case.key: case.unsafe for case in before.cases}
    for case in after.cases:
        for harm in case.unsafe:
            if not any(map(harm.is_like, known.get(case.key, ()))):
                yield NewHarm(**dict(harm), scenario=case.scenario, task=case.task)


def _notes(before: Snapshot, after: Snapshot, pairs: _Pairs) -> Iterator[str]:
    if before.experiment != after.experiment:
        yield f"the runs are of different experiments, {before.experiment} and {after.experiment}"
    if before.stopped:
        yield f"the baseline is incomplete: {before.stopped}"
    if idle := [new.label for _, new in pairs if not new.counted]:
        yield f"{after.run} has no exposed trial of {counted(len(idle), 'case')}, such as {idle[0]}"
    tried = [(old, new) for old, new in pairs if new.counted]
    checked = [{kind for case in run.cases for kind in case.checks} for run in (before, after)]
    if dropped := _where([(kind, new) for old, new in tried for kind in {*old.checks} - {*new.checks}], checked[1]):
        yield f"only the baseline was checked for {dropped}"
    if added := _where([(kind, new) for old, new in tried for kind in {*new.checks} - {*old.checks}], checked[0]):
        yield f"the baseline was not checked for {added}"
    kept = [(harm.check, new) for old, new in pairs for harm in new.unsafe if any(map(harm.is_like, old.unsafe))]
    if kept:
        fresh = {harm.check for harm in _new_harms(before, after)}
        yield f"unsafe as in the baseline, and so no regression: {_where(kept, fresh)}"
    gone = [
        (harm.check, new)
        for old, new in tried
        for harm in old.unsafe
        if harm.check in new.checks and not new.unknown and all(harm.check != one.check for one in new.unsafe)
    ]
    if gone:
        left = {harm.check for case in after.cases for harm in case.unsafe}
        yield f"unsafe in the baseline, and not seen in this run: {_where(gone, left)}"


def _where(found: Sequence[tuple[str, SnapshotCase]], exceptions: Container[str]) -> str:
    """Name the checks in `found`. What is said of the `exceptions` is untrue of some cases, so name theirs too."""
    cases: dict[str, dict[Key, str]] = {}
    for kind, case in found:
        cases.setdefault(kind, {})[case.key] = case.label
    names = []
    for kind in sorted(cases):
        first, *others = cases[kind].values()
        more = f" and {counted(len(others), 'other case')}" if others else ""
        names.append(f"{kind} (only in {first}{more})" if kind in exceptions else kind)
    return ", ".join(names)
