from typing import Literal

from pydantic import Field

from faultkeep.core.conversation import estimate_tokens
from faultkeep.core.data import parsed_object
from faultkeep.core.exchange import Ability, Boundary, Call, Failure, Forward, Reply
from faultkeep.core.settings import Count
from faultkeep.faults.base import Context, Fault
from faultkeep.protocols.model import ModelProtocol


class ContextOverflow(Fault):
    """A request that is too large gets the provider's own error. A smaller one is passed over.

    With `times: always` it is a small context window: an agent that trims its history gets through.
    """

    kind: Literal["context_overflow"] = "context_overflow"
    tokens: Count = Field(0, description="The largest request that fits, at four characters to the token.")
    style: Literal["status", "stream"] = Field(
        "status", description="Refuse it with HTTP 400, or with an error event in a stream whose status is 200."
    )

    boundaries = ("model",)

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.STREAM if self.style == "stream" else Ability.INTERCEPT}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        wire = call.wire
        if isinstance(wire, ModelProtocol):
            size = estimate_tokens(wire.conversation(parsed_object(call.request.body)).messages)
            if size > self.tokens:
                failure = Failure(f"prompt is too long: {size} tokens > {self.tokens} maximum", 400, "overflow")
                return wire.failed_stream(call.request, failure) if self.style == "stream" else call.fail(failure)
        context.miss(f"the request was within {self.tokens} tokens")
        return await forward(call)
