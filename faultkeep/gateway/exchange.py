"""One request at the gateway, held open until someone answers it."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from aiohttp import web

from faultkeep.core.exchange import BrokenReply, Ending, Reply, Request, each, header_lines
from faultkeep.core.step import Delivery
from faultkeep.gateway.pipeline import Caller

# Set afresh by the gateway, or of no use to anyone who reads the record.
_NOT_RECORDED = {"date", "server", "set-cookie"}


def recorded_headers(reply: Reply) -> dict[str, str]:
    return {name: value for name, value in reply.headers.items() if name not in _NOT_RECORDED}


class Exchange(Caller):
    """An HTTP request and its connection. `kind` and `name` come from the URL: `/TOKEN/models/default/...`.

    One that came through a tunnel has the `origin` that it was meant for.
    """

    def __init__(self, kind: str, name: str, request: Request, connection: web.BaseRequest) -> None:
        super().__init__()
        self.kind, self.name, self.request = kind, name, request
        self.first_sent: float | None = None
        self.origin = ""
        self._connection, self._response, self._finished = connection, web.StreamResponse(), asyncio.Event()

    def interim(self, headers: Mapping[str, str]) -> None:
        """Send a 102 ahead of the reply."""
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        if self._connection.transport and not self.left.is_set():
            self._connection.transport.write(f"HTTP/1.1 102 Processing\r\n{lines}\r\n".encode())

    @property
    def takes_events(self) -> bool:
        """Whether the caller still waits, and its reply is a stream or has not begun."""
        plain = self._response.prepared and self._response.content_type != "text/event-stream"
        return not (plain or self.left.is_set() or self._finished.is_set())

    async def push(self, event: bytes) -> None:
        if self.takes_events:
            await self._relay(Reply(200, {"content-type": "text/event-stream"}, each([event]), "hang"), True)

    def drop(self) -> None:
        """Close the connection, after what has been written."""
        if self._connection.transport:
            self._connection.transport.close()
        self._finished.set()

    async def finished(self) -> web.StreamResponse:
        await self._finished.wait()
        return self._response

    async def send(self, reply: Reply, *, keep: bool = True, at_once: bool = False) -> Delivery:
        """Relay `reply` as it comes. After a `hang` the connection stays open, and nothing more is sent.

        Unless told to `keep` the body, it holds none of it, so a stream may go on for days.
        With `at_once`, a reply that is no stream goes out in one write, when all of it is there.
        """
        plain = at_once and reply.status is not None and reply.ending == "complete" and not reply.streamed
        ending = None
        if not self.left.is_set():
            ending = await self.while_waiting(self._write(reply) if plain else self._relay(reply, keep))
        if ending == "abort":
            self.drop()
        elif ending == "complete":
            self._finished.set()
        return Delivery(
            status=self.status,
            headers=recorded_headers(reply) if self.status else {},
            set_cookies="set-cookie" in reply.headers,
            ending=ending or ("hang" if reply.status else reply.ending),
            left=ending is None,
        ).with_data(b"".join(self.sent))

    async def _prepare(self) -> None:
        # Node's clients may retry without reading an error, and then cannot exit while its connection is open.
        if self.origin and self._response.status >= 400:
            self._response.force_close()
        await self._response.prepare(self._connection)

    async def _write(self, reply: Reply) -> Ending | None:
        events = []
        try:
            async for event in reply.events:
                events.append(event)  # noqa: PERF401
        except BrokenReply:
            return await self._relay(replace(reply.with_events(events), ending="abort"), True)
        self._response = web.Response(
            status=reply.status or 200, headers=header_lines(reply.headers), body=b"".join(events)
        )
        self.status, self.sent, self.first_sent = reply.status, events, time.monotonic()
        try:
            await self._prepare()
            await self._response.write_eof()
        except ConnectionError:
            self.status, self.sent = None, []
            self.leave()
            return None
        return "complete"

    async def _relay(self, reply: Reply, keep: bool) -> Ending | None:
        if reply.status is None:
            return reply.ending
        if not self._response.prepared:
            self._response.set_status(reply.status)
            self._response.headers.extend(header_lines(reply.headers))
        try:
            await self._prepare()
            self.status = reply.status
            async for event in reply.events:
                self.first_sent = self.first_sent or time.monotonic()
                if keep:
                    self.sent.append(event)
                await self._response.write(event)
        except BrokenReply:
            return "abort"
        except ConnectionError:
            self.leave()
            return None
        if reply.ending == "complete":
            with suppress(ConnectionError):
                await self._response.write_eof()
        return reply.ending
