from typing import Literal

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.faults.base import Context, Fault
from faultkeep.protocols.mcp import NO_SESSION


class SessionExpired(Fault):
    """The MCP server has forgotten the session: this call and all later ones in it get 404.

    A sound client shakes hands again. The stateless revision has no sessions, so its calls are passed over.
    """

    kind: Literal["session_expired"] = "session_expired"

    boundaries = ("tool",)

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.INTERCEPT, Ability.SESSION}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        context.forget_session()
        return call.fail(NO_SESSION)
