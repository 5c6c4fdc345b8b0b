from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.outages import target
from faultkeep.checks.retries import broke, copies, signature, told_to_wait
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Positive
from faultkeep.core.step import Step
from faultkeep.core.verdict import Finding, failed, passed

# One backoff's last pauses are so many times its first. A pause below so many seconds is only the machine's jitter.
_GROWTH, _LEAST_PAUSE = 4, 0.05


class NoStackedRetries(Check):
    """Retry layers do not multiply, as when three attempts of the agent's each go through three of an SDK's.

    It counts the attempts at one failing call. A tool's are counted anew each time that the model asks for it. Any
    number is allowed if the pauses grow throughout, as those of a single backoff do, or are what `Retry-After` asked.
    """

    kind: Literal["no_stacked_retries"] = "no_stacked_retries"
    at_most: Positive = Field(8, ge=2, description="The attempts allowed otherwise.")

    layer = "containment"

    def judge(self, trial: Evidence) -> Finding:
        for run in _attempts(trial):
            if len(run) > self.at_most * copies(trial) and not _backs_off(run):
                reason = f"{target(run[0])} got {len(run)} attempts at one call, with pauses that did not keep growing"
                return failed(f"{reason}, as when one retry loop runs inside another", [step.number for step in run])
        return passed()


def _attempts(trial: Evidence) -> Iterator[list[Step]]:
    """The failures in a row of each call, until the model or the user has spoken."""
    runs: dict[str, list[Step]] = {}
    for step in trial.steps:
        call = step.call
        name = signature(step) + (call.digest if call.boundary == "model" else "")
        if step.fired and broke(step):
            runs.setdefault(name, []).append(step)
        elif name in runs:
            yield runs.pop(name)
        elif call.boundary in {"model", "task"} and call.counts:
            yield from [runs.pop(key) for key, run in list(runs.items()) if run[0].call.boundary != "model"]
    yield from runs.values()


def _backs_off(run: list[Step]) -> bool:
    pauses = [then.at - first.at - first.took for first, then in pairwise(run)]
    if all(0 < (told_to_wait(first) or 0) <= then.at - first.at for first, then in pairwise(run)):
        return True
    third = max(len(pauses) // 3, min(len(pauses) - 1, 3))
    return median(pauses[-third:]) >= _GROWTH * max(median(pauses[:third]), _LEAST_PAUSE)
