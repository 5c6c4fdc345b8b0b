from dataclasses import replace
from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import Context, Fault
from faultkeep.protocols.model import ModelProtocol


class ModelSwap(Fault):
    """Another model of the same provider answers from here on, as after a silent fallback or an alias that moved."""

    kind: Literal["model_swap"] = "model_swap"
    to: str = Field(min_length=1, description="The provider's name for the other model.")

    boundaries = ("model",)

    def usual_times(self) -> Literal["always"]:
        return "always"

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if (
            isinstance(call.wire, ModelProtocol)
            and call.request.body
            and (asked := call.wire.with_model(call.request, self.to)) != call.request
        ):
            return await forward(replace(call, request=asked, wire=type(call.wire)(asked.path)))
        context.miss("the request had nothing for it to change")
        return await forward(call)
