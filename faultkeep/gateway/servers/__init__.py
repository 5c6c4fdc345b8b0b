"""Tool servers: where a routed call goes."""

import shlex
import sys
from pathlib import Path

from faultkeep.experiment.parts import Server
from faultkeep.gateway.client import Pool
from faultkeep.gateway.servers.base import ToolServer
from faultkeep.gateway.servers.http import HttpServer, RestServer
from faultkeep.gateway.servers.stdio import StdioServer
from faultkeep.isolation.environment import Environment


def server_for(name: str, server: Server, environment: Environment, pool: Pool) -> ToolServer:
    """The tool server that the settings in `server` describe, not yet started."""
    if server.protocol == "rest":
        return RestServer(name, server, environment, pool)
    return HttpServer(name, server, environment, pool) if server.url else StdioServer(name, server, environment)


def write_bridge(path: Path, url: str) -> None:
    """Write a program that takes no arguments, and offers the MCP server at `url` on stdio."""
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("bridge.py")), url]
    path.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
    path.chmod(0o700)
