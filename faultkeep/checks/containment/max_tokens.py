from typing import Literal

from pydantic import Field

from faultkeep.checks.allowance import Allowance, no_model, tipping
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Count
from faultkeep.core.text import counted
from faultkeep.core.verdict import Finding
from faultkeep.stats.usage import tokens


class MaxTokens(Allowance):
    """The agent's model calls use at most so many tokens, input and output together.

    The count is the provider's. Where it gives none, four characters of a message make a token.
    """

    kind: Literal["max_tokens"] = "max_tokens"
    at_most: Count | None = Field(None, description="The tokens allowed in one trial.")

    needs_model = True

    def amount(self, trial: Evidence) -> float | Finding:
        return no_model(trial) or tokens(trial)

    def spelt(self, amount: float) -> str:
        return counted(int(amount), "token")

    def proof(self, trial: Evidence, limit: float) -> list[int]:
        return tipping({step.number: step.tokens for step in trial.steps}, limit)
