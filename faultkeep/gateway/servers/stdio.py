"""An MCP server on stdio, offered to the agent over streamable HTTP."""

import asyncio
import secrets
from collections.abc import AsyncIterator

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Failure, Reply, Request
from faultkeep.experiment.parts import Server
from faultkeep.gateway.servers.channel import Channel
from faultkeep.isolation.environment import Environment
from faultkeep.protocols import sse
from faultkeep.protocols.mcp import SESSION, Mcp, Rpc


class StdioServer:
    """All of the agent's sessions share one process, which shakes hands once.

    A process that has served a stateless request may refuse a handshake, and the other way round,
    so an agent that uses both kinds of revision gets a second one.
    """

    def __init__(self, name: str, server: Server, environment: Environment) -> None:
        self._name = name
        self._launch = environment.launch(server.command or (), server.env, server.cwd)
        self._channels: list[Channel] = []
        self._stateless: dict[Channel, bool] = {}
        self._greeting: Rpc | None = None
        self._greeted = False
        self._opening, self._greeting_lock = asyncio.Lock(), asyncio.Lock()

    async def start(self) -> None:
        self._channels.append(await Channel.open(self._name, self._launch))

    async def stop(self) -> None:
        await asyncio.gather(*(channel.close() for channel in self._channels))

    async def send(self, request: Request) -> Reply:
        if request.method != "POST":
            return Reply.of(200 if request.method == "DELETE" else 405, b"")
        message = Rpc.of(request.body)
        if not message.method and not message.is_response:
            return Mcp().failure(request, Failure("The body is not one JSON-RPC message.", 400))
        channel = await self._channel(stateless=message.stateless)
        if message.method == "initialize":
            return await self._greet(channel, message)
        if not message.is_request:
            if not (message.method == "notifications/initialized" and self._greeted):
                channel.tell(message)
            self._greeted |= message.method == "notifications/initialized"
            return Reply.of(202, b"")
        answers = channel.ask(message)
        first = await anext(answers)
        if not first.is_response:
            return Reply(200, {"content-type": sse.CONTENT_TYPE}, _streamed(first, answers))
        await anext(answers, None)
        if "result" in first.body:
            self._stateless.setdefault(channel, message.stateless)
        return Reply.of(200, first.encode())

    async def _channel(self, *, stateless: bool) -> Channel:
        async with self._opening:
            if all(self._stateless.get(channel, stateless) != stateless for channel in self._channels):
                await self.start()
        return next(channel for channel in self._channels if self._stateless.get(channel, stateless) == stateless)

    async def _greet(self, channel: Channel, message: Rpc) -> Reply:
        async with self._greeting_lock:
            if self._greeting is None:
                answer = [answer async for answer in channel.ask(message)][-1]
                if "result" not in answer.body:
                    return Reply.of(200, answer.encode())
                self._greeting, self._stateless[channel] = answer, False
        return Reply.of(200, self._greeting.encode(id=message.id), {SESSION: secrets.token_hex(16)})


async def _streamed(first: Rpc, rest: AsyncIterator[Rpc]) -> AsyncIterator[bytes]:
    yield sse.event(first.body, "message")
    try:
        async for message in rest:
            yield sse.event(message.body, "message")
    except Unavailable as error:
        raise BrokenReply(str(error)) from error
