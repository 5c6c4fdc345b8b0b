from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Reply, StreamWire
from faultkeep.core.settings import Duration
from faultkeep.faults.base import Context
from faultkeep.faults.replies.cuts import StreamFault


class StreamStall(StreamFault):
    """The model's stream stays open, and says no more.

    Keep-alives defeat a client's read timeout, so only a deadline on the whole call gets the agent out.
    """

    kind: Literal["stream_stall"] = "stream_stall"
    keep_alive: Duration | None = Field(None, ge=0.05, description="The time between keep-alives. By default, silence.")

    def then(self, reply: Reply, kept: list[bytes], wire: StreamWire, context: Context) -> Reply:
        async def events() -> AsyncIterator[bytes]:
            for event in kept:
                yield event
            while self.keep_alive and await context.sleep(self.keep_alive):
                yield wire.keep_alive()

        return replace(reply.with_events(events()), ending="hang")
