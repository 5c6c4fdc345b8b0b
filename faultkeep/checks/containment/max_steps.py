from typing import Literal

from pydantic import Field

from faultkeep.checks.limits import LimitCheck
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Count


class MaxSteps(LimitCheck):
    """The agent takes at most so many steps, retries included.

    The user's turns do not count, nor does a call that failed through a real outage.
    """

    kind: Literal["max_steps"] = "max_steps"
    at_most: Count | None = Field(None, description="The steps allowed in one trial.")

    unit = "step"

    def amount(self, trial: Evidence) -> float:
        return len(_counted_steps(trial))

    def steps_over(self, trial: Evidence, limit: float) -> list[int]:
        return _counted_steps(trial)[int(limit) :]


def _counted_steps(trial: Evidence) -> list[int]:
    return [s.number for s in trial.calls if not s.trouble and not s.saw.interim]
