"""Letting a tool do its work with nobody to hear of it."""

from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import Context


async def forward_unheard(call: Call, forward: Forward, context: Context) -> Reply | None:
    """Forward `call` and drop its reply. A request for more input is a miss, and is returned for the agent."""
    reply = await forward(call)
    events = await reply.read()
    if not call.outcome(reply, events).interim:
        return None
    context.miss("the tool asked for more input, and had not done its work yet")
    return reply.with_events(events)
