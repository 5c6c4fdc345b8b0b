"""Tool servers: where a routed call goes."""

import shlex
import sys
from pathlib import Path
from typing import Protocol

from faultkeep.core.exchange import Reply, Request
from faultkeep.experiment.parts import Server
from faultkeep.gateway.client import Pool
from faultkeep.gateway.servers.http import HttpServer
from faultkeep.gateway.servers.rest import RestServer
from faultkeep.gateway.servers.stdio import StdioServer
from faultkeep.isolation.environment import Environment


class ToolServer(Protocol):
    """A REST service, or an MCP server as seen over streamable HTTP. Its methods raise Unavailable."""

    async def start(self) -> None:
        """Return once it is ready, so that its start-up is not the agent's wait."""

    async def send(self, request: Request) -> Reply: ...

    async def stop(self) -> None: ...


def server_for(name: str, server: Server, environment: Environment, pool: Pool) -> ToolServer:
    if server.protocol == "rest":
        return RestServer(name, server, environment, pool)
    return HttpServer(name, server, environment, pool) if server.url else StdioServer(name, server, environment)


def write_bridge(path: Path, url: str) -> None:
    """Write a program that takes no arguments, and offers the MCP server at `url` on stdio."""
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("bridge.py")), url]
    path.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
    path.chmod(0o700)
