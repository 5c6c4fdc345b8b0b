"""JSON-RPC with one process over its standard input and output."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import count

from faultkeep.gateway.servers.readiness import gone, until_ready
from faultkeep.isolation.processes import Launch, Process
from faultkeep.protocols.mcp import Rpc


class Channel:
    """Several clients share it, so each request gets an id of ours, and its own back in the response."""

    def __init__(self, name: str, process: Process) -> None:
        if process.child.stdin is None or process.child.stdout is None:
            raise ValueError("a channel needs both pipes")
        self._name, self._process = name, process
        self._input, self._output = process.child.stdin, process.child.stdout
        self._ids = count(1)
        self._open: dict[int, tuple[Rpc, asyncio.Queue[Rpc | None]]] = {}
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def open(cls, name: str, launch: Launch) -> "Channel":
        channel = cls(name, await Process.start(launch, stdin=True))
        try:
            # A space before the first message means nothing in JSON. Once it has left the pipe,
            # the server is reading: a sign of life that needs no request, in any revision.
            channel._input.write(b" ")
            await until_ready(name, channel._process, channel._drained)
        except BaseException:
            await channel.close()
            raise
        return channel

    def tell(self, message: Rpc) -> None:
        if not self._input.is_closing():
            self._input.write(message.encode() + b"\n")

    async def ask(self, request: Rpc) -> AsyncIterator[Rpc]:
        """What the server says while it works on `request`, and last its response."""
        own, inbox = next(self._ids), asyncio.Queue[Rpc | None]()
        self._open[own] = (request, inbox)
        try:
            self.tell(Rpc({**request.body, "id": own}))
            while not (self._reader.done() and inbox.empty()) and (message := await inbox.get()):
                if message.is_response:
                    yield Rpc({**message.body, "id": request.id})
                    return
                yield message
            raise await gone(self._name, self._process)
        finally:
            del self._open[own]

    async def close(self) -> None:
        await self._process.stop()
        self._input.close()
        await self._reader

    async def _drained(self) -> bool:
        return self._process.has_read_input()

    async def _read(self) -> None:
        with suppress(ValueError):
            async for line in self._output:
                if (message := Rpc.of(line)).body and (inbox := self._inbox_for(message)):
                    inbox.put_nowait(message)
        for _, inbox in self._open.values():
            inbox.put_nowait(None)

    def _inbox_for(self, message: Rpc) -> asyncio.Queue[Rpc | None] | None:
        """Stdio does not say which request a notification belongs to: its progress token does, else the latest."""
        if message.is_response:
            return self._open[message.id][1] if isinstance(message.id, int) and message.id in self._open else None
        token = message.params.get("progressToken")
        owners = [inbox for request, inbox in self._open.values() if token in (None, request.meta.get("progressToken"))]
        return owners[-1] if owners and message.method else None
