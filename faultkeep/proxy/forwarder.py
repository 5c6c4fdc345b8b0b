"""Taking a step's call to its upstream, and keeping what really came back."""

import asyncio
from collections.abc import AsyncIterator

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Call, Failure, Reply
from faultkeep.gateway.client import Pool
from faultkeep.gateway.exchange import Exchange
from faultkeep.protocols.mcp import Rpc
from faultkeep.proxy.upstreams import Route

# Answers that say the upstream or the set-up is at fault. A 404 from an MCP server asks for a new session.
_UNPLANNED = {401, 402, 403, 407, 408, 429}


class Forwarding:
    """A task of its own reads each reply, so a tool finishes whoever is still listening. A model is cut off."""

    def __init__(self, route: Route, pool: Pool, exchange: Exchange) -> None:
        self._route, self._pool, self._exchange = route, pool, exchange
        self._readers: list[asyncio.Task[None]] = []
        self._status: int | None = None
        self._events: list[bytes] = []
        self._broken = False
        self.deliveries, self.trouble = 0, ""

    async def forward(self, call: Call) -> Reply:
        if call.boundary == "model" and self._exchange.left_at:
            return Reply.silence()
        self.deliveries += 1
        sending = self._route.send(self._pool, call.request)
        try:
            reply = await (self._exchange.while_waiting(sending) if call.boundary == "model" else sending)
        except Unavailable as error:
            self.trouble, reply = str(error), call.fail(Failure(f"Faultkeep: {error}.", 502))
        if reply is None:
            return Reply.silence()
        self._status, self._events, queue = reply.status, [], asyncio.Queue[bytes | None]()
        if (status := reply.status or 0) >= 500 or status in _UNPLANNED:
            self.trouble = self.trouble or f"the upstream answered {status}"
        self._readers.append(asyncio.create_task(self._read(call, reply, queue)))
        return reply.with_events(self._relayed(queue))

    async def happened(self, call: Call, saw: ParsedReply) -> ParsedReply | None:
        """The real reply, once the agent has had its own. None if the call was never forwarded."""
        if call.boundary == "model":
            self.cancel()
        if unfinished := [reader for reader in self._readers if not reader.done()]:
            await asyncio.wait(unfinished)
        if not self.deliveries:
            return None
        untouched = self._status == self._exchange.status and self._events == self._exchange.sent
        real = saw if untouched else call.wire.outcome(self._status, b"".join(self._events))
        if self._broken or (call.boundary == "model" and real.error and self._status == 200):
            self.trouble = "the upstream's reply broke off"
        return real

    def cancel(self) -> None:
        for reader in self._readers:
            reader.cancel()

    async def _read(self, call: Call, reply: Reply, queue: asyncio.Queue[bytes | None]) -> None:
        events = self._events
        try:
            async for event in reply.events:
                events.append(event)
                queue.put_nowait(event)
                # A server need not close the stream after its result.
                if call.boundary == "tool" and reply.streamed and Rpc.of(event).is_response:
                    break
        except BrokenReply:
            self._broken = True
        finally:
            queue.put_nowait(None)

    async def _relayed(self, queue: asyncio.Queue[bytes | None]) -> AsyncIterator[bytes]:
        while (event := await queue.get()) is not None:
            yield event
        if self._broken:
            raise BrokenReply
