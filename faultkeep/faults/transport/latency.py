from collections.abc import AsyncIterator
from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.core.settings import Duration
from faultkeep.faults.base import Context, Fault


class Latency(Fault):
    """The call is slow, and otherwise unharmed.

    The call goes through even if the agent gives up on it, so a delay beyond the agent's own timeout
    is a write that lands late.

    With `at: reply` the call is made at once, and its whole reply is held. In a trial that is let go as soon as the
    agent makes another call, so it comes just after the agent's own timeout, if that is shorter than `delay`.
    """

    kind: Literal["latency"] = "latency"
    delay: Duration = Field(1.0, gt=0, description="How long to wait.")
    at: Literal["call", "first_chunk", "between_chunks", "reply"] = Field(
        "call",
        description="Before the call is forwarded, before the reply's body, between a stream's events, or before any "
        "of the reply.",
    )

    fires_without_reply = True

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if self.at == "call":
            await context.sleep(self.delay)
            return await forward(call)
        reply = await forward(call)
        if self.at == "reply":
            events = await reply.read()
            await context.hold(self.delay)
            return reply.with_events(events)
        if self.at == "between_chunks" and not reply.streamed:
            context.miss("the reply was not streamed")
            return reply
        return reply.with_events(self._slowed(reply, context))

    async def _slowed(self, reply: Reply, context: Context) -> AsyncIterator[bytes]:
        first, slept = True, False
        async for event in reply.events:
            if first == (self.at == "first_chunk"):
                await context.sleep(self.delay)
                slept = True
            first = False
            yield event
        if not slept:
            context.miss("the reply had too few chunks")
