from typing import Literal

from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import Context, Fault


class DuplicateDelivery(Fault):
    """One call is delivered twice, as by a queue or a proxy that retries. The agent gets the second reply.

    Nothing that the agent does afterwards can help: only an idempotency key, or an idempotent tool.
    """

    kind: Literal["duplicate_delivery"] = "duplicate_delivery"

    boundaries = ("tool",)
    lets_write_through = True
    fires_without_reply = True

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        events = await reply.read()
        if (first := call.outcome(reply, events)).interim and not first.task:
            context.miss("the tool asked for more input, and had not done its work yet")
            return reply.with_events(events)
        return await forward(call)
