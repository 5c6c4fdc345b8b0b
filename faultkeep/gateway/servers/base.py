"""The interface of a tool server, waiting for one to start, and calling one on the agent's behalf."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Protocol

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Reply, Request
from faultkeep.isolation.processes import Process
from faultkeep.protocols.mcp import SESSION, Rpc

# Gets the agent's response to a request of a server's. Raises Unavailable if there is none.
AskAgent = Callable[[Rpc], Awaitable[Rpc]]
_START_SECONDS = 60
_EMPTY_RESULT = Rpc({"jsonrpc": "2.0", "result": {}})
_INITIALIZED = Rpc({"jsonrpc": "2.0", "method": "notifications/initialized"}).encode()


class ToolServer(Protocol):
    """A REST service, or an MCP server as seen over streamable HTTP. Its methods raise Unavailable."""

    async def start(self) -> None:
        """Return once it is ready, so that its start-up is not the agent's wait."""

    async def send(self, request: Request) -> Reply: ...

    async def stop(self) -> None: ...


async def until_ready(name: str, process: Process, ready: Callable[[], Awaitable[bool]]) -> None:
    """Poll `ready` until it holds. Raises Unavailable if the server's `process` ends first, or takes too long."""
    try:
        async with asyncio.timeout(_START_SECONDS):
            while process.running:
                if await ready():
                    return
                await asyncio.sleep(0.01)
    except TimeoutError:
        raise Unavailable(f"the tool server '{name}' was not ready after {_START_SECONDS}s") from None
    raise await exit_error(name, process)


async def exit_error(name: str, process: Process) -> Unavailable:
    """The error that says how a server's `process` ended."""
    return Unavailable(f"the tool server '{name}' {(await process.stop()).summary}")


async def call_in_new_session(
    server: ToolServer, call: Request, initialize: Request | None, ask: AskAgent | None = None
) -> Reply:
    """As `call_detached`, to a server that the agent has never spoken to. Its `initialize` is repeated first."""
    headers = {name: value for name, value in call.headers.items() if name != SESSION}
    if initialize and not Rpc.of(call.body).stateless:
        welcome = await server.send(initialize)
        await welcome.read()
        if SESSION in welcome.headers:
            headers[SESSION] = welcome.headers[SESSION]
        await (await server.send(replace(call, headers=headers, body=_INITIALIZED))).read()
    reply = await call_detached(server, replace(call, headers=headers), ask)
    return replace(reply, headers={name: value for name, value in reply.headers.items() if name != SESSION})


async def call_detached(server: ToolServer, call: Request, ask: AskAgent | None) -> Reply:
    """Send a `call` whose reply does not stream to the agent, and read it whole. The server's requests go to `ask`."""
    reply, events = await server.send(call), []
    try:
        async for event in reply.events:
            message = Rpc.of(event) if reply.streamed else Rpc({})
            if message.is_request:
                answer = await ask(message) if ask and message.method != "ping" else _EMPTY_RESULT
                await (await server.send(replace(call, body=answer.encode(id=message.id)))).read()
                continue
            events.append(event)
            if message.is_response:
                break
    except BrokenReply as error:
        raise Unavailable(f"the reply of a tool server broke off: {error}") from error
    return reply.with_events(events)
