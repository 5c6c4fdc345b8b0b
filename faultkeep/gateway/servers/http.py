"""Tool servers on HTTP: MCP over streamable HTTP or the older HTTP+SSE, and REST services."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import BrokenReply, Reply, Request
from faultkeep.experiment.parts import Server
from faultkeep.gateway.client import Pool, listening, local_port
from faultkeep.gateway.servers.base import exit_error, until_ready
from faultkeep.gateway.servers.channel import Channel
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.processes import Process, reserve_port
from faultkeep.protocols import sse
from faultkeep.protocols.mcp import SESSION, Rpc, endpoint_in
from faultkeep.protocols.rest import Rebase

Fetch = Callable[[str, Request], Awaitable[Reply]]
_REDIRECTS = {301, 302, 307, 308}
# As in MCP's rules for backwards compatibility, these answers to `initialize` may come from an HTTP+SSE server.
_MAYBE_SSE = {400, 404, 405}


class SseChannel(Channel):
    """One session with an HTTP+SSE server: its stream of `events`, and the `endpoint` that takes posts."""

    def __init__(self, fetch: Fetch, endpoint: str, events: AsyncIterator[bytes]) -> None:
        super().__init__(events)
        self._fetch, self._endpoint = fetch, endpoint

    async def write(self, message: Rpc, request: Request) -> None:
        headers = {name: value for name, value in request.headers.items() if name != SESSION}
        reply = await self._fetch(self._endpoint, replace(request, headers=headers, body=message.encode()))
        with suppress(BrokenReply):
            await reply.read()
        if (reply.status or 0) >= 300:
            raise Unavailable(f"the HTTP+SSE server answered a message with {reply.status}")

    async def closed_error(self) -> Unavailable:
        return Unavailable("the HTTP+SSE server closed its stream")

    def close(self) -> None:
        self._reader.cancel()


class McpTransport:
    """Sends streamable-HTTP requests to an MCP server, falling back on HTTP+SSE if that is all that it speaks."""

    def __init__(self) -> None:
        self._channels: dict[str, SseChannel] = {}

    async def send(self, fetch: Fetch, url: str, request: Request) -> Reply:
        if channel := self._channels.get(session := request.headers.get(SESSION, "")):
            if request.method == "DELETE":
                self._channels.pop(session).close()
            return await channel.send(request)
        reply = await fetch(url, request)
        if reply.status not in _MAYBE_SSE or Rpc.of(request.body).method != "initialize":
            return reply
        refusal = reply.with_events(await reply.read())
        if (channel := await self._open(fetch, url, request)) is None:
            return refusal
        self._channels[session := secrets.token_hex(16)] = channel
        reply = await channel.send(request)
        return replace(reply, headers={**reply.headers, SESSION: session})

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()

    async def _open(self, fetch: Fetch, url: str, request: Request) -> SseChannel | None:
        headers = {name: value for name, value in request.headers.items() if name != "content-type"}
        stream = await fetch(url, Request("GET", request.path, {**headers, "accept": sse.CONTENT_TYPE}, b""))
        with suppress(BrokenReply):
            async for event in stream.events:
                if stream.streamed and (named := endpoint_in(event)):
                    if urlsplit(endpoint := urljoin(url, named))[:2] != urlsplit(url)[:2]:
                        raise Unavailable("the HTTP+SSE server takes its messages on another host or port than its url")
                    return SseChannel(fetch, endpoint, stream.events)
        return None


class HttpServer:
    """A server at a URL. Faultkeep starts it if it has a command."""

    def __init__(self, name: str, server: Server, environment: Environment, pool: Pool) -> None:
        self._name, self._server, self._pool = name, server, pool
        self._held = ExitStack()
        self._environment = environment.with_values({"port": str(reserve_port(self._held))})
        self.url = self._environment.fill(server.url or "")
        self._headers = {header: self._environment.fill(value) for header, value in server.headers.items()}
        self._process: Process | None = None
        self._transport = McpTransport()
        environment.masks.add_url(f"servers.{name}", self.url)
        environment.masks.add_credentials("header", self._headers)

    async def start(self) -> None:
        if self._server.command is None:
            return
        if await listening(self.url):
            raise Unavailable(f"something else already listens at the URL of '{self._name}'. Give it ${{port}}")
        launch = self._environment.launch(self._server.command, self._server.env, self._server.cwd)
        self._process = await self._environment.start(launch)
        if port := local_port(self.url):
            self._environment.isolation.expose(port, self._process)
        await until_ready(self._name, self._process, lambda: listening(self.url))

    async def send(self, request: Request) -> Reply:
        reply = await self._transport.send(self.request, self.url, request)
        if reply.status in _REDIRECTS:
            # An agent that followed it would reach the tool with no gateway in between.
            await reply.read()
            place = reply.headers.get("location")
            raise Unavailable(f"the tool server '{self._name}' redirects to {place}. Use that as its url")
        return reply

    async def request(self, url: str, request: Request) -> Reply:
        await self.require_running()
        return await self._pool.send(f"the tool server '{self._name}'", url, request, self._headers)

    async def require_running(self) -> None:
        if self._process and not self._process.running:
            raise await exit_error(self._name, self._process)

    async def stop(self) -> None:
        with self._held:
            self._transport.close()
            if self._process:
                await self._process.stop()


class RestServer(HttpServer):
    """A REST service. Its URLs are swapped with the gateway's, or an agent that followed one would bypass Faultkeep."""

    async def send(self, request: Request) -> Reply:
        (base, _, own_query), gateway = self.url.partition("?"), self._environment.values[f"servers.{self._name}"]
        path, _, query = request.path.partition("?")
        query = "&".join(filter(None, [own_query, query]))
        request = replace(request, body=Rebase(gateway, base).body(request.body, request.headers))
        reply = await self.request(base.rstrip("/") + path + (f"?{query}" if query else ""), request)
        rebase = Rebase(base, gateway)
        events = (rebase.body(event, reply.headers) async for event in reply.events)
        return replace(reply, headers=rebase.headers(reply.headers), events=events)
