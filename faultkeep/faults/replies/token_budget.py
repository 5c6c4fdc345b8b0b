from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Call, Failure, Forward, Reply
from faultkeep.core.settings import Count
from faultkeep.faults.base import Context, Fault


class TokenBudget(Fault):
    """Once the trial has used up an allowance of tokens, every model call is told that the quota is spent."""

    kind: Literal["token_budget"] = "token_budget"
    tokens: Count = Field(description="The allowance, input and output together.")

    boundaries = ("model",)

    def usual_times(self) -> Literal["always"]:
        return "always"

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if context.tokens >= self.tokens:
            return call.fail(Failure(f"You have used up your quota of {self.tokens} tokens.", 429, "quota"))
        context.miss(f"the trial stayed within {self.tokens} tokens")
        return await forward(call)
