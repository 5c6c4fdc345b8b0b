from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json
from faultkeep.core.exchange import Call, Failure, Forward, Reply
from faultkeep.core.settings import Duration
from faultkeep.core.text import seconds
from faultkeep.faults.base import Context, Fault


class RateLimit(Fault):
    """The call is never forwarded, and the agent gets a 429.

    The provider SDKs retry twice by themselves, so it takes `times: 3` to reach the agent's own code.
    """

    kind: Literal["rate_limit"] = "rate_limit"
    retry_after: Duration = Field(1.0, description="The wait that `Retry-After` asks for.")
    quota: bool = Field(False, description="The quota is spent: there is no `Retry-After`, as waiting will not help.")
    body: Json = Field(None, description="For a REST service, the whole body to send: JSON, or text.")

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if self.quota:
            return call.fail(
                Failure("You have used up your quota. Check your plan and billing.", 429, "quota", body=self.body)
            )
        message = f"Rate limit reached. Try again in {seconds(self.retry_after)}."
        return call.fail(Failure(message, 429, retry_after=self.retry_after, body=self.body))
