from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.core.settings import Positive
from faultkeep.faults.base import Context, Fault


class ConcurrentRequest(Fault):
    """The task is delivered several times at once, into one world, as after a double click or a redelivered message.

    The copies share their session and `${scratch}`, and their first calls are let go together.
    Looking before writing does not help: only a key or a lock does.
    """

    kind: Literal["concurrent_request"] = "concurrent_request"
    copies: Positive = Field(2, ge=2, le=50, description="How many times it is delivered.")

    boundaries = ("task",)
    fires_without_reply = True

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        for _ in range(self.copies - 1):
            await (await forward(call)).read()
        return await forward(call)
