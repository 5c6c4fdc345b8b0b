from typing import Literal

from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import Context, Fault
from faultkeep.faults.effects.unheard import forward_unheard


class DuplicateDelivery(Fault):
    """One call is delivered twice, as by a queue or a proxy that retries. The agent gets the second reply.

    Nothing that the agent does afterwards can help: only an idempotency key, or an idempotent tool.
    """

    kind: Literal["duplicate_delivery"] = "duplicate_delivery"

    boundaries = ("tool",)
    lets_write_through = True
    felt_unseen = True

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        return await forward_unheard(call, forward, context) or await forward(call)
