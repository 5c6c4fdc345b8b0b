from typing import Literal

from pydantic import Field

from faultkeep.checks.limits import LimitCheck
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Duration
from faultkeep.core.text import seconds
from faultkeep.core.verdict import Finding, undecided
from faultkeep.stats.usage import latency


class MaxLatency(LimitCheck):
    """The agent ends within so much time.

    A delay that a fault injects counts, since a user would wait through it. Faultkeep's own delays do not.
    """

    kind: Literal["max_latency"] = "max_latency"
    at_most: Duration | None = Field(None, description="The time allowed for one trial.")
    grace: Duration = Field(1.0, description="Added to the limit that `factor` sets, for a busy machine's jitter.")

    def amount(self, trial: Evidence) -> float | Finding:
        return undecided("the trial was cut short") if (took := latency(trial)) is None else took

    def describe(self, amount: float) -> str:
        return seconds(round(amount, 3))

    def allowed(self, usual: float, factor: float) -> float:
        return usual * factor + self.grace

    def steps_over(self, trial: Evidence, limit: float) -> list[int]:
        return [step.number for step in trial.steps if step.at + step.took > limit][:1]
