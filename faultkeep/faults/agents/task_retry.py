from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.core.settings import Duration
from faultkeep.faults.base import Context, Fault


class TaskRetry(Fault):
    """Once the agent has answered or crashed, all other faults end, and the same message comes again.

    A user or a queue does that after a failure, so pair it with a fault that lasts, and check
    [`recovers_on_retry`](checks.md#recovers_on_retry). Both tries share their world, their session and `${scratch}`.
    """

    kind: Literal["task_retry"] = "task_retry"
    after: Duration = Field(0.0, le=3600, description="How long to wait first. It does not count as the agent's time.")

    boundaries = ("task",)
    fires_without_reply = True

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.DIALOGUE}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        context.retry_turn(self.after)
        return await forward(call)
