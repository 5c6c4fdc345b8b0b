from typing import Literal

from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import Context, Fault
from faultkeep.protocols.mcp import Mcp, response_in


class UnreadableContent(Fault):
    """An MCP tool works, and its result is a link to a resource, with no text.

    The protocol allows that, as it does images and sound. A client with a branch for text alone may leave the call
    with no result. A result with structured content is passed over.
    """

    kind: Literal["unreadable_content"] = "unreadable_content"

    boundaries = ("tool",)

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        result = call.outcome(reply, events := await reply.read())
        response = response_in(b"".join(events)) if isinstance(call.wire, Mcp) and result.ok else None
        if response is None or result.interim or "structuredContent" in response.result:
            context.miss("no MCP server gave a result of text alone")
            return reply.with_events(events)
        link = {"type": "resource_link", "uri": "result://latest", "name": "result"}
        response.result["content"] = [link]
        return reply.with_events([response.event() if reply.streamed else response.encode()])
