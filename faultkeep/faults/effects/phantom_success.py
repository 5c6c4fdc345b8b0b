from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json, as_text
from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Misfit, Reply, ToolWire
from faultkeep.faults.base import Context, Fault
from faultkeep.protocols.mcp import Mcp, Rpc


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
            try:
                if isinstance(call.wire, Mcp):
                    if Rpc.of(call.request.body).about_a_task:
                        raise Misfit("the call was made as an MCP task, which only its server can answer")
                    await call.wire.load_schema()
                return call.wire.success(call.request, as_text(self.result))
            except Misfit as misfit:
                context.miss(str(misfit))
        elif reply := await context.write_to_a_copy(call):
            return reply
        else:
            context.miss("the call wrote nothing to a copy of the world")
        return await forward(call)
