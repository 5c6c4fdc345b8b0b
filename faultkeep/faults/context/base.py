"""What faults on a model's request share."""

import json
from abc import abstractmethod
from dataclasses import replace
from typing import Literal

from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import Context, Fault
from faultkeep.protocols.model import ModelProtocol


def with_body(call: Call, body: JsonObject) -> Call:
    return replace(call, request=replace(call.request, body=json.dumps(body).encode()))


class RequestFault(Fault):
    """The model is sent another request than the agent made, and one that a provider accepts."""

    boundaries = ("model",)

    def usual_times(self) -> Literal["always"]:
        # The agent sends its whole conversation each time, so a change to one request would be forgotten in the next.
        return "always"

    @abstractmethod
    def change(self, body: JsonObject, wire: ModelProtocol, context: Context) -> JsonObject: ...

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        body = parsed_object(call.request.body)
        if isinstance(call.wire, ModelProtocol) and (changed := self.change(body, call.wire, context)) != body:
            return await forward(with_body(call, changed))
        context.miss("the request had nothing for it to change")
        return await forward(call)
