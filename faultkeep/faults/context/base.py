"""The base class of faults that edit a model's request."""

import json
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import Context, Fault
from faultkeep.protocols.model import ModelProtocol


async def forward_edited(
    call: Call,
    edit: Callable[[JsonObject, ModelProtocol], JsonObject],
    forward: Forward,
    context: Context,
    reason: str = "the request had nothing for it to change",
) -> Reply:
    """Forward a model `call` with the body that `edit` makes of its own. If that is the same, miss for `reason`."""
    # A call that fetches a background reply has no body.
    body = parsed_object(call.request.body)
    if body and isinstance(call.wire, ModelProtocol) and (edited := edit(body, call.wire)) != body:
        return await forward(replace(call, request=replace(call.request, body=json.dumps(edited).encode())))
    context.miss(reason)
    return await forward(call)


class RequestFault(Fault):
    """A fault that edits the request on its way to the model."""

    boundaries = ("model",)

    def usual_times(self) -> Literal["always"]:
        # The agent sends its whole conversation each time, so a change to one request would be forgotten in the next.
        return "always"

    @abstractmethod
    def change(self, body: JsonObject, wire: ModelProtocol, context: Context) -> JsonObject:
        """An edited copy of the request's `body`, or an equal one if there is nothing to change."""

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        return await forward_edited(call, lambda body, wire: self.change(body, wire, context), forward, context)
