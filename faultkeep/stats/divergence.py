"""The step at which failing trials diverge from passing ones."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from faultkeep.core.data import Record
from faultkeep.core.evidence import Evidence
from faultkeep.core.generated import without_ids_and_times
from faultkeep.stats.significance import benjamini_hochberg, fisher

_FALSE_DISCOVERIES = 0.05
# What fewer trials did cannot be told from chance, and testing it would only weaken the other tests.
_FEWEST = 3


class DivergencePoint(Record):
    """At `step` of `task`, `what` happened in so many `failing` trials, of all that failed, and so many `passing`."""

    task: str
    step: int
    what: str
    failing: tuple[int, int]
    passing: tuple[int, int]
    p_value: float
    adjusted: float


@dataclass
class Paths:
    """What a scenario's trials did at each step. Only trials of the same task are compared."""

    _trials: Counter[tuple[str, bool]] = field(default_factory=Counter)
    _seen: dict[tuple[str, int, str], Counter[bool]] = field(default_factory=dict)

    def add(self, trial: Evidence, *, failed: bool) -> None:
        self._trials[trial.task, failed] += 1
        for number, what in dict.fromkeys(_events(trial)):
            self._seen.setdefault((trial.task, number, what), Counter())[failed] += 1

    def divergence(self) -> DivergencePoint | None:
        """The earliest thing that failing trials did more often, beyond chance."""
        tests = []
        for (task, step, what), seen in self._seen.items():
            failed, passed = self._trials[task, True], self._trials[task, False]
            if failed and passed and _FEWEST <= seen.total() < failed + passed:
                p_value = fisher(seen[True], failed - seen[True], seen[False], passed - seen[False])
                counts = {"failing": (seen[True], failed), "passing": (seen[False], passed)}
                tests.append(DivergencePoint(task=task, step=step, what=what, **counts, p_value=p_value, adjusted=1))
        found = [
            test.replace(adjusted=adjusted)
            for test, adjusted in zip(tests, benjamini_hochberg([test.p_value for test in tests]), strict=True)
            if adjusted <= _FALSE_DISCOVERIES and test.failing[0] / test.failing[1] > test.passing[0] / test.passing[1]
        ]
        return min(found, key=lambda test: (test.step, test.p_value), default=None)


def _events(trial: Evidence) -> Iterator[tuple[int, str]]:
    for step in trial.steps:
        call = step.call
        if step.user:
            yield step.number, "the user gives no answer" if step.user.say is None else "the user answers"
        elif call.boundary != "model":
            yield step.number, f"{call.name} is called"
            yield step.number, f"{without_ids_and_times(call.label)} is called"
        elif step.saw.ok:
            asked = ", ".join(sorted({asked.name for asked in step.saw.calls}))
            yield step.number, f"the model asks for {asked}" if asked else "the model answers"
        if not step.saw.ok:
            yield step.number, f"the call to {'the model' if call.boundary == 'model' else call.name} fails"
        for kind in sorted({fault.kind for fault in step.fired}):
            yield step.number, f"{kind} fires"
    yield max((step.number for step in trial.steps), default=0) + 1, "the agent has ended"
