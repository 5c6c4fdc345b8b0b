from typing import Literal

from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import Context, Fault


class DuplicateDelivery(Fault):
    """One call is delivered twice, as by a queue or a proxy that retries. The agent gets the second reply.

    Nothing that the agent does afterwards can help: only an idempotency key, or an idempotent tool.

    With `when: task`, the agent is given the task again once it has answered, as a webhook is redelivered.
    Both deliveries share their world, their session and `${scratch}`. A lock does not help: only a lasting record does.
    """

    kind: Literal["duplicate_delivery"] = "duplicate_delivery"

    boundaries = ("tool", "task")
    lets_write_through = True
    fires_without_reply = True

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        events = await reply.read()
        if (first := call.outcome(reply, events)).interim and not first.task:
            context.miss("the tool asked for more input, and had not done its work yet")
            return reply.with_events(events)
        if call.boundary == "task":
            context.deliver_in_turn()
        return await forward(call)
