"""One two-way stream of JSON-RPC messages, as stdio and HTTP+SSE have, offered as streamable HTTP."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from faultkeep.core.data import canonical
from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Reply, Request
from faultkeep.protocols.mcp import CANCELLED, STREAM_HEADERS, Rpc, ticket

Inbox = asyncio.Queue[Rpc | None]
_SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
# The messages that are kept for a client that has not opened its GET stream yet.
_BACKLOG = 1000


@dataclass
class _OpenRequest:
    message: Rpc
    ticket: str
    inbox: Inbox = field(default_factory=Inbox)


class Channel(ABC):
    """Several clients may share it, so each request gets an id of ours, and its own back in the response.

    What the server sends during a request goes out on that request's stream, and the rest on the clients' GET streams.
    """

    def __init__(self, messages: AsyncIterator[bytes]) -> None:
        self._ids = count(1)
        self._open: dict[int, _OpenRequest] = {}
        self._unanswered: set[str] = set()
        self._listeners: list[Inbox] = []
        self._backlog = deque[Rpc](maxlen=_BACKLOG)
        self._reader = asyncio.create_task(self._read(messages))

    @abstractmethod
    async def write(self, message: Rpc, request: Request) -> None:
        """Send the `message` that came in `request` to the server."""

    @abstractmethod
    async def closed_error(self) -> Unavailable:
        """The error that says why the server's stream has ended."""

    async def send(self, request: Request) -> Reply:
        """Answer `request` as a streamable-HTTP server would."""
        if request.method != "POST":
            listens = request.method == "GET" and not self._reader.done()
            return Reply(200, STREAM_HEADERS, self._listen()) if listens else Reply.of(405, b"")
        message = Rpc.of(request.body)
        if message.is_request:
            answers = self._ask(message, request)
            if (first := await anext(answers)).is_response:
                return Reply.of(200, first.encode())
            return Reply(200, STREAM_HEADERS, _streamed(first, answers))
        if message.is_response:
            # After a resume, the agent also answers requests that came from the record.
            if canonical(message.id) in self._unanswered:
                self._unanswered.remove(canonical(message.id))
                await self.write(message, request)
        elif message.method != CANCELLED:
            await self.write(message, request)
        else:
            wanted = ticket(request, message.params.get("requestId"))
            for own in [own for own, one in self._open.items() if one.ticket == wanted]:
                await self.write(message.with_params(requestId=own), request)
        return Reply.of(202, b"")

    async def _ask(self, message: Rpc, request: Request) -> AsyncIterator[Rpc]:
        """What the server sends while it works on `message`, and last its response."""
        own = next(self._ids)
        self._open[own] = asked = _OpenRequest(message, ticket(request, message.id))
        try:
            await self.write(Rpc({**message.body, "id": own}), request)
            while not (self._reader.done() and asked.inbox.empty()) and (answer := await asked.inbox.get()):
                yield answer
                if answer.is_response:
                    return
            raise await self.closed_error()
        finally:
            self._open.pop(own, None)

    async def _listen(self) -> AsyncIterator[bytes]:
        self._listeners.append(inbox := Inbox())
        try:
            while self._backlog:
                inbox.put_nowait(self._backlog.popleft())
            while message := await inbox.get():
                yield message.event()
        finally:
            self._listeners.remove(inbox)

    async def _read(self, messages: AsyncIterator[bytes]) -> None:
        try:
            with suppress(ValueError, BrokenReply):
                async for data in messages:
                    self._route(Rpc.of(data))
        finally:
            for inbox in [*self._listeners, *(one.inbox for one in self._open.values())]:
                inbox.put_nowait(None)

    def _route(self, message: Rpc) -> None:
        """Give `message` to the request of its id, subscription or progress token, else to the latest, else to none."""
        if message.is_response and isinstance(message.id, int) and (asked := self._open.pop(message.id, None)):
            asked.inbox.put_nowait(Rpc({**message.body, "id": asked.message.id}))
        if not message.method:
            return
        if message.is_request:
            self._unanswered.add(canonical(message.id))
        token, subscription = message.params.get("progressToken"), message.meta.get(_SUBSCRIPTION)
        owners = [
            one.inbox
            for one in self._open.values()
            if one.message.method not in {"initialize", "subscriptions/listen"}
            and token in (None, one.message.meta.get("progressToken"))
        ]
        if isinstance(subscription, int) and (asked := self._open.get(subscription)):
            asked.inbox.put_nowait(message.with_params(_meta={**message.meta, _SUBSCRIPTION: asked.message.id}))
        elif inboxes := owners[-1:] or (self._listeners[-1:] if message.is_request else self._listeners):
            for inbox in inboxes:
                inbox.put_nowait(message)
        else:
            self._backlog.append(message)


async def _streamed(first: Rpc, rest: AsyncIterator[Rpc]) -> AsyncIterator[bytes]:
    yield first.event()
    try:
        async for message in rest:
            yield message.event()
    except Unavailable as error:
        raise BrokenReply(str(error)) from error
