from typing import Literal

from pydantic import Field

from faultkeep.checks.limits import LimitCheck, first_step_over
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Count
from faultkeep.stats.usage import tokens


class MaxTokens(LimitCheck):
    """The agent's model calls use at most so many tokens, input and output together.

    The count is the provider's. Where it gives none, four characters of a message make a token.
    """

    kind: Literal["max_tokens"] = "max_tokens"
    at_most: Count | None = Field(None, description="The tokens allowed in one trial.")

    needs_model, unit = True, "token"

    def amount(self, trial: Evidence) -> float:
        return tokens(trial)

    def steps_over(self, trial: Evidence, limit: float) -> list[int]:
        return first_step_over({step.number: step.tokens for step in trial.steps}, limit)
