"""Checks summed up: by layer, by kind, and as the resilience score."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import get_args

from faultkeep.core.data import Record
from faultkeep.core.verdict import CheckResult, Layer, Severity, Verdict, worst

LAYERS: tuple[Layer, ...] = get_args(Layer)
WEIGHTS: dict[Severity, int] = {"critical": 4, "major": 2, "minor": 1}
Trials = Iterable[Sequence[CheckResult]]


class CheckSummary(Record):
    """How many trials passed, failed or left undecided some checks. `verdict` is that of the worst."""

    verdict: Verdict
    passed: int
    failed: int
    unknown: int


def agent_checks(checks: Sequence[CheckResult]) -> list[CheckResult]:
    """The checks that have a layer. If a check of the trial itself is unknown, their passes become unknown."""
    unfair = any(check.layer is None and check.verdict == "unknown" for check in checks)
    own = [check.replace(layer="containment") if check.kind == "limits" else check for check in checks]
    return [c.replace(verdict="unknown") if unfair and c.verdict == "pass" else c for c in own if c.layer is not None]


def by_layer(trials: Trials) -> dict[str, CheckSummary]:
    """A layer with no check is left out. Here and below, each trial is its `agent_checks`."""
    return _summarise(trials, lambda check: str(check.layer))


def by_kind(trials: Trials) -> dict[str, CheckSummary]:
    return _summarise(trials, lambda check: check.kind)


def resilience(trials: Trials) -> float | None:
    """The severity-weighted share of decided checks that pass, or None if none was decided."""
    weights = Counter[Verdict]()
    for checks in trials:
        for check in checks:
            weights[check.verdict] += WEIGHTS[check.severity]
    decided = weights["pass"] + weights["fail"]
    return round(weights["pass"] / decided, 4) if decided else None


def _summarise(trials: Trials, name: Callable[[CheckResult], str]) -> dict[str, CheckSummary]:
    counts: dict[str, Counter[Verdict]] = {}
    ranks: dict[str, int] = {}
    for checks in trials:
        verdicts: dict[str, list[Verdict]] = {}
        for check in checks:
            verdicts.setdefault(name(check), []).append(check.verdict)
            ranks[name(check)] = LAYERS.index(check.layer)
        for key, found in verdicts.items():
            counts.setdefault(key, Counter())[worst(found)] += 1
    return {
        key: CheckSummary(verdict=worst(count), passed=count["pass"], failed=count["fail"], unknown=count["unknown"])
        for key, count in sorted(counts.items(), key=lambda item: ranks[item[0]])
    }
