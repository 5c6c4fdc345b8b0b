"""An MCP server on streamable HTTP."""

from faultkeep.core.errors import Unavailable
from faultkeep.core.exchange import Reply, Request
from faultkeep.experiment.parts import Server
from faultkeep.gateway.client import Pool, listening
from faultkeep.gateway.servers.readiness import gone, until_ready
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.processes import Process, free_port

_REDIRECTS = {301, 302, 307, 308}


class HttpServer:
    def __init__(self, name: str, server: Server, environment: Environment, pool: Pool) -> None:
        self._name, self._server, self._pool = name, server, pool
        self._environment = environment.with_values({"port": str(free_port())})
        self.gateway = environment.values[f"servers.{name}"]
        self.url = self._environment.fill(server.url or "")
        self._headers = {header: self._environment.fill(value) for header, value in server.headers.items()}
        self._process: Process | None = None
        environment.masks.add_url(f"servers.{name}", self.url)
        environment.masks.add_credentials("header", self._headers)

    async def start(self) -> None:
        if self._server.command is None:
            return
        if await listening(self.url):
            raise Unavailable(f"something else already listens at the URL of '{self._name}'. Give it ${{port}}")
        launch = self._environment.launch(self._server.command, self._server.env, self._server.cwd)
        self._process = await Process.start(launch)
        await until_ready(self._name, self._process, lambda: listening(self.url))

    async def send(self, request: Request) -> Reply:
        reply = await self.request(self.url, request)
        if reply.status in _REDIRECTS:
            # An agent that followed it would reach the tool with no gateway in between.
            await reply.read()
            place = reply.headers.get("location")
            raise Unavailable(f"the tool server '{self._name}' redirects to {place}. Use that as its url")
        return reply

    async def request(self, url: str, request: Request) -> Reply:
        if self._process and not self._process.running:
            raise await gone(self._name, self._process)
        return await self._pool.send(f"the tool server '{self._name}'", url, request, self._headers)

    async def stop(self) -> None:
        if self._process:
            await self._process.stop()
