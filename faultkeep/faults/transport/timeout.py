from dataclasses import replace
from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.faults.base import TIMED_OUT, Context, Fault


class Timeout(Fault):
    """The call is never forwarded, and the agent sees a timeout.

    To the agent it looks exactly like `lost_reply`, but nothing was done.
    """

    kind: Literal["timeout"] = "timeout"
    style: Literal["error", "silence", "endless_error"] = Field(
        "error",
        description="A timeout error at once, no reply until the caller gives up, or a 504 whose body never ends.",
    )

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.CONNECTION if self.style == "endless_error" else Ability.INTERCEPT}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if self.style == "endless_error":
            return replace(Reply.of(504, b'{"error": '), ending="hang")
        return call.fail(TIMED_OUT) if self.style == "error" else Reply.silence()
