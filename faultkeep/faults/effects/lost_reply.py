from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.faults.base import TIMED_OUT, Context, Fault
from faultkeep.protocols.function import Function


class LostReply(Fault):
    """The tool does its work, but the agent sees a timeout.

    An agent that retries without an idempotency key acts twice.
    """

    kind: Literal["lost_reply"] = "lost_reply"
    style: Literal["error", "silence", "disconnect", "result"] = Field(
        "error",
        description="A timeout error, no reply until the caller gives up, or a dropped connection. With `result`, a "
        "wrapped function returns the error as text, as one does that catches its own errors.",
    )

    boundaries = ("tool",)
    lets_write_through = True
    fires_without_reply = True

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.RESULT if self.style in {"error", "result"} else Ability.CONNECTION}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if interim := await forward_and_discard(call, forward, context):
            return interim
        if self.style == "result" and isinstance(call.wire, Function):
            return call.wire.returned_error(TIMED_OUT)
        if self.style in {"error", "result"}:
            return call.fail(TIMED_OUT)
        return Reply.silence() if self.style == "silence" else Reply.disconnect()


async def forward_and_discard(call: Call, forward: Forward, context: Context) -> Reply | None:
    """Forward `call` and drop its result. An interim reply is a miss, and is returned for the agent."""
    reply = await forward(call)
    events = await reply.read()
    if not call.outcome(reply, events).interim:
        return None
    context.miss("the tool asked for more input or began a task, and had not done its work yet")
    return reply.with_events(events)
