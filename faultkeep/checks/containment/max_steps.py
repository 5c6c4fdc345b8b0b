from typing import Literal

from pydantic import Field

from faultkeep.checks.allowance import Allowance
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Count
from faultkeep.core.text import counted


class MaxSteps(Allowance):
    """The agent takes at most so many steps, retries included.

    The user's turns do not count, nor does a call that failed through a real outage.
    """

    kind: Literal["max_steps"] = "max_steps"
    at_most: Count | None = Field(None, description="The steps allowed in one trial.")

    def amount(self, trial: Evidence) -> float:
        return len(_own(trial))

    def spelt(self, amount: float) -> str:
        return counted(int(amount), "step")

    def proof(self, trial: Evidence, limit: float) -> list[int]:
        return _own(trial)[int(limit) :]


def _own(trial: Evidence) -> list[int]:
    return [s.number for s in trial.steps if s.call.boundary != "task" and not s.trouble and not s.saw.interim]
