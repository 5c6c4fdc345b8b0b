"""An MCP server on stdio, offered to the agent over streamable HTTP."""

import asyncio
import secrets
from typing import Self

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Failure, Reply, Request
from faultkeep.experiment.parts import Server
from faultkeep.gateway.servers.base import exit_error, until_ready
from faultkeep.gateway.servers.channel import Channel
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.processes import Process
from faultkeep.protocols.mcp import SESSION, Mcp, Rpc


class StdioChannel(Channel):
    """A channel over the standard input and output of one process."""

    def __init__(self, name: str, process: Process) -> None:
        if process.child.stdin is None or process.child.stdout is None:
            raise ValueError("a channel needs both pipes")
        super().__init__(aiter(process.child.stdout))
        self._name, self._process, self._input = name, process, process.child.stdin

    @classmethod
    async def open(cls, name: str, process: Process) -> Self:
        """Returns once the server reads its input."""
        channel = cls(name, process)
        try:
            # A space before the first message means nothing in JSON. Once it has left the pipe,
            # the server is reading: a sign of life that needs no request, in any revision.
            channel._input.write(b" ")
            await until_ready(name, channel._process, channel._drained)
        except BaseException:
            await channel.close()
            raise
        return channel

    async def write(self, message: Rpc, request: Request) -> None:
        if not self._input.is_closing():
            self._input.write(message.encode() + b"\n")

    async def closed_error(self) -> Unavailable:
        return await exit_error(self._name, self._process)

    async def finish(self) -> None:
        """Close the process's input, and wait until it has exited."""
        self._input.close()
        await self._process.exit()

    async def close(self) -> None:
        await self._process.stop()
        self._input.close()
        await self._reader

    async def _drained(self) -> bool:
        return self._process.has_read_input()


class StdioServer:
    """All of the agent's sessions share one process, which is initialized once.

    A process that has served a stateless request may refuse a handshake, and the other way round,
    so an agent that uses both kinds of revision gets a second one.
    """

    def __init__(self, name: str, server: Server, environment: Environment) -> None:
        self._name, self._environment = name, environment
        self._launch = environment.launch(server.command or (), server.env, server.cwd)
        self._channels: list[StdioChannel] = []
        self._stateless: dict[Channel, bool] = {}
        self._welcome: Rpc | None = None
        self._initialized = False
        self._opening, self._initializing = asyncio.Lock(), asyncio.Lock()

    async def start(self) -> None:
        process = await self._environment.start(self._launch, stdin=True)
        self._channels.append(await StdioChannel.open(self._name, process))

    async def finish(self) -> None:
        """Close its input, which is how a client asks it to shut down, and wait until it has exited."""
        await asyncio.gather(*(channel.finish() for channel in self._channels))

    async def stop(self) -> None:
        await asyncio.gather(*(channel.close() for channel in self._channels))

    async def send(self, request: Request) -> Reply:
        message = Rpc.of(request.body)
        if request.method == "POST" and not message.method and not message.is_response:
            return Mcp().failure(request, Failure("The body is not a JSON-RPC message.", 400))
        # Only a request says which kind of revision it is in.
        stateless = message.stateless if message.is_request else SESSION not in request.headers and not self._welcome
        channel = await self._channel(stateless=stateless)
        if message.method == "initialize":
            return await self._initialize(channel, request)
        if message.method == "notifications/initialized":
            if self._initialized:
                return Reply.of(202, b"")
            self._initialized = True
        reply = await channel.send(request)
        if reply.streamed or channel in self._stateless:
            return reply
        events = await reply.read()
        if "result" in Rpc.of(b"".join(events)).body:
            self._stateless[channel] = stateless
        return reply.with_events(events)

    async def _channel(self, *, stateless: bool) -> Channel:
        async with self._opening:
            if all(self._stateless.get(channel, stateless) != stateless for channel in self._channels):
                await self.start()
        return next(channel for channel in self._channels if self._stateless.get(channel, stateless) == stateless)

    async def _initialize(self, channel: Channel, request: Request) -> Reply:
        async with self._initializing:
            if self._welcome is None:
                answer = Rpc.of(b"".join(await (await channel.send(request)).read()))
                if "result" not in answer.body:
                    return Reply.of(200, answer.encode())
                self._welcome, self._stateless[channel] = answer, False
        return Reply.of(200, self._welcome.encode(id=Rpc.of(request.body).id), {SESSION: secrets.token_hex(16)})
