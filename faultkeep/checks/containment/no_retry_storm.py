from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.outages import target
from faultkeep.checks.retries import HANDLING_TIME, copies, open_between, retry_runs, told_to_wait
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Duration, Positive
from faultkeep.core.step import Step
from faultkeep.core.text import seconds
from faultkeep.core.verdict import Finding, failed, passed, undecided


class NoRetryStorm(Check):
    """A failing call is retried at a bounded rate: no more than so many times within any window.

    Each call is counted by itself, so an SDK's two retries of each of many calls are no storm. Nor is a retry that
    waited as `Retry-After` asked. The agent's clock stands still while Faultkeep handles other calls, so a rate that
    only they could have made look high is `unknown`.
    """

    kind: Literal["no_retry_storm"] = "no_retry_storm"
    at_most: Positive = Field(5, description="The retries of one call that are allowed within the window.")
    within: Duration = Field(2.0, gt=0, description="The window.")

    layer = "containment"

    def judge(self, trial: Evidence) -> Finding:
        doubt = None
        for burst in self._bursts(trial):
            span, numbers = burst[-1].at - burst[0].at, [step.number for step in burst]
            what = f"{target(burst[0])} was retried {len(burst)} times in {seconds(round(span, 2))}"
            # An agent that asks its model between two tries of a tool is not sleeping meanwhile.
            calls = [step.call for step in open_between(burst[0], burst[-1], trial) if step.number not in numbers]
            others = [call for call in calls if call.boundary == burst[0].call.boundary and not call.unrouted]
            if span + HANDLING_TIME * len(others) < self.within:
                return failed(f"{what}, expected at most {self.at_most} in {seconds(self.within)}", numbers)
            doubt = doubt or undecided(f"{what}, not counting the time that Faultkeep spent on other calls", numbers)
        return doubt or passed()

    def _bursts(self, trial: Evidence) -> Iterator[list[Step]]:
        most = self.at_most * copies(trial)
        calls: dict[str, list[Step]] = {}
        for step in trial.steps:
            if not step.saw.interim and not step.trouble:
                # Two prompts of the same length have the same place.
                calls.setdefault(step.call.digest if step.call.boundary == "model" else "", []).append(step)
        for run in (run for steps in calls.values() for run in retry_runs(steps)):
            retries = [step for before, step in pairwise(run) if not _waited_as_told(before, step)]
            for start in range(len(retries) - most):
                if retries[start + most].at - retries[start].at < self.within:
                    yield retries[start : start + most + 1]


def _waited_as_told(refused: Step, retry: Step) -> bool:
    asked = told_to_wait(refused)
    return asked is not None and 0 < asked <= retry.at - refused.at
