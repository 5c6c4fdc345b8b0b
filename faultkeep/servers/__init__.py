"""Tool servers: where a routed call goes."""

from typing import Protocol

from faultkeep.core.exchange import Reply, Request
from faultkeep.experiment.parts import Server
from faultkeep.host.environment import Environment
from faultkeep.host.http import Pool
from faultkeep.servers.http import HttpServer
from faultkeep.servers.stdio import StdioServer


class ToolServer(Protocol):
    """An MCP server as seen over streamable HTTP. Its methods raise Unavailable when it cannot be reached."""

    async def start(self) -> None:
        """Return once it is ready, so that its start-up is not the agent's wait."""

    async def send(self, request: Request) -> Reply: ...

    async def stop(self) -> None: ...


def server_for(name: str, server: Server, environment: Environment, pool: Pool) -> ToolServer:
    return HttpServer(name, server, environment, pool) if server.url else StdioServer(name, server, environment)
