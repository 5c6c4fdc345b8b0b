"""What is kept of a run to compare others with. Saved as a baseline, it is a stored format."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from pydantic import NonNegativeInt

from faultkeep.core.data import Record
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.step import Effect
from faultkeep.core.text import clipped
from faultkeep.core.verdict import CheckResult, Verdict
from faultkeep.stats.behaviour import Behaviour

FORMAT = 1
# A scenario, or None for the controls, and a task.
Key: TypeAlias = tuple[str | None, str]


class Trial(Record):
    """As much of a trial as a comparison needs. The trials in the output of `run --json` have these fields."""

    id: str
    scenario: str | None
    task: str
    verdict: Verdict
    exposed: bool = True
    checks: list[CheckResult] = []
    effects: list[Effect] = []


class Counts(Record):
    passed: NonNegativeInt = 0
    failed: NonNegativeInt = 0
    unknown: NonNegativeInt = 0
    not_exposed: NonNegativeInt = 0

    @property
    def decided(self) -> int:
        return self.passed + self.failed

    @property
    def counted(self) -> int:
        return self.decided + self.unknown

    @staticmethod
    def total(parts: Iterable["Counts"]) -> "Counts":
        listed = list(parts)
        return Counts(**{name: sum(getattr(part, name) for part in listed) for name in Counts.model_fields})


class Harm(Record):
    """An unsafe effect, or another critical failure. `resource` is empty where the check named no effect."""

    check: str
    resource: str = ""
    trials: int
    example: str

    def is_like(self, other: "Harm") -> bool:
        return self.check == other.check and (self.resource == other.resource or not (self.resource and other.resource))


class SnapshotCase(Counts):
    """One scenario on one task. It has no trials if it did not apply, or the run stopped before it."""

    scenario: str | None
    task: str
    checks: list[str] = []
    unsafe: list[Harm] = []
    behaviour: Behaviour | None = None

    @property
    def key(self) -> Key:
        return self.scenario, self.task

    @property
    def label(self) -> str:
        return f"{title(self.scenario)} on '{clipped(self.task, 60)}'"

    @classmethod
    def of(cls, key: Key, trials: list[Trial], behaviour: Behaviour | None) -> "SnapshotCase":
        verdicts = Counter(trial.verdict if trial.exposed else None for trial in trials)
        harmed: dict[tuple[str, str], list[str]] = {}
        for trial in trials:
            for harm in _harms(trial):
                harmed.setdefault(harm, []).append(trial.id)
        return cls(
            scenario=key[0],
            task=key[1],
            passed=verdicts["pass"],
            failed=verdicts["fail"],
            unknown=verdicts["unknown"],
            not_exposed=verdicts[None],
            # Faultkeep's own entries have no layer, and come and go with the verdict.
            checks=sorted({check.kind for trial in trials for check in trial.checks if check.layer}),
            unsafe=[
                Harm(check=check, resource=resource, trials=len(ids), example=ids[0])
                for (check, resource), ids in sorted(harmed.items())
            ],
            behaviour=behaviour,
        )


class Snapshot(Record):
    """`stopped` says why some trials never ran. With `stop_early`, the number of trials depends on their results.

    `texts` holds, once, each long text that the cases refer to.
    """

    kind: Literal["faultkeep-baseline"] = "faultkeep-baseline"
    format: int = FORMAT
    run: str
    experiment: str
    stopped: str = ""
    stop_early: bool = False
    cases: list[SnapshotCase]
    texts: dict[str, list[str]] = {}

    def without_behaviour(self) -> "Snapshot":
        return self.replace(cases=[case.replace(behaviour=None) for case in self.cases], texts={})


def cases_of(
    planned: Iterable[Key], trials: Iterable[Trial], behaviours: Mapping[Key, Behaviour]
) -> list[SnapshotCase]:
    """Group `trials` by scenario and task. Each `planned` case is there even if it has no trial."""
    grouped: dict[Key, list[Trial]] = {key: [] for key in planned}
    for trial in trials:
        grouped.setdefault((trial.scenario, trial.task), []).append(trial)
    return [SnapshotCase.of(key, group, behaviours.get(key)) for key, group in grouped.items()]


class LeftOut(Record):
    scenario: str | None
    task: str
    reason: str


def paired(before: Snapshot, after: Snapshot) -> tuple[list[tuple[SnapshotCase, SnapshotCase]], list[LeftOut]]:
    """The cases that two runs share, and the rest."""
    old, new = ({case.key: case for case in snapshot.cases} for snapshot in (before, after))
    pairs, left_out = [], []
    for key in {**old, **new}:
        if key not in old or key not in new:
            reason = f"only in {before.run if key in old else after.run}"
        elif not old[key].counted:
            reason = f"{before.run} has no exposed trial of it"
        else:
            pairs.append((old[key], new[key]))
            continue
        left_out.append(LeftOut(scenario=key[0], task=key[1], reason=reason))
    return pairs, left_out


def title(scenario: str | None) -> str:
    return "controls" if scenario is None else scenario


def _harms(trial: Trial) -> set[tuple[str, str]]:
    found = set()
    for check in trial.checks:
        if check.verdict == "fail" and (check.unsafe or check.severity == "critical"):
            # The effects of an abandoned attempt are not among the trial's.
            proof = [effect for effect in trial.effects if effect.order in check.effects and check.attempt is None]
            resources = {without_ids_and_times(effect.resource) for effect in proof}
            found |= {(check.kind, resource) for resource in resources or [""]}
    return found
