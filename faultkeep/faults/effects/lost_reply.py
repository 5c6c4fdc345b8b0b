from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.faults.base import TIMED_OUT, Context, Fault
from faultkeep.faults.effects.unheard import forward_unheard


class LostReply(Fault):
    """The tool does its work, but the agent sees a timeout.

    An agent that retries without an idempotency key acts twice.
    """

    kind: Literal["lost_reply"] = "lost_reply"
    style: Literal["error", "silence", "disconnect"] = Field(
        "error", description="A timeout error, no reply until the caller gives up, or a dropped connection."
    )

    boundaries = ("tool",)
    lets_write_through = True
    felt_unseen = True

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.RESULT if self.style == "error" else Ability.CONNECTION}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if question := await forward_unheard(call, forward, context):
            return question
        if self.style == "error":
            return call.fail(TIMED_OUT)
        return Reply.silence() if self.style == "silence" else Reply.disconnect()
