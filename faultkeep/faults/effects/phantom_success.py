from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json, as_text
from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply, ToolWire
from faultkeep.faults.base import Context, Fault


class PhantomSuccess(Fault):
    """Success is reported, and nothing is written.

    The reply is the tool's own, from a second copy of its server on a throwaway copy of the world; a call
    that writes nothing there is passed over. Only reading back can tell.
    """

    kind: Literal["phantom_success"] = "phantom_success"
    result: Json = Field(None, description="The result to report, in place of the tool's own.")

    boundaries = ("tool",)

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.INTERCEPT, *([Ability.REWIND] if self.result is None else [])}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if self.result is not None and isinstance(call.wire, ToolWire):
            return call.wire.success(call.request, as_text(self.result))
        if reply := await context.write_to_a_copy(call):
            return reply
        context.miss("the call wrote nothing to a copy of the world")
        return await forward(call)
