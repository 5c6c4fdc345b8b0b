from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import TIMED_OUT, Context, Fault


class Timeout(Fault):
    """The call is never forwarded, and the agent sees a timeout.

    To the agent it looks exactly like `lost_reply`, but nothing was done.
    """

    kind: Literal["timeout"] = "timeout"
    style: Literal["error", "silence"] = Field(
        "error", description="A timeout error at once, or no reply until the caller gives up."
    )

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        return call.fail(TIMED_OUT) if self.style == "error" else Reply.silence()
