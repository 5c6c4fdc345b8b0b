"""What stands in for a tool server whose replies come from a record."""

import secrets

from faultkeep.core.data import JsonObject
from faultkeep.core.evidence import Evidence
from faultkeep.core.exchange import Failure, Reply, Request
from faultkeep.protocols.mcp import SESSION, Mcp, Rpc

_METHOD_NOT_FOUND = -32601


class RecordedServer:
    """It shakes hands and lists the recorded tools. Calls to them never reach it."""

    def __init__(self, name: str, record: Evidence) -> None:
        closing, calls = record.closing, [step.call for step in record.steps if step.call.server == name]
        definitions = closing.definitions if closing else {}
        names = dict.fromkeys([*(closing.served.get(name, ()) if closing else ()), *(call.name for call in calls)])
        self._name = name
        self._tools = [
            {
                "name": tool,
                "description": definitions.get(tool, {}).get("description", ""),
                "inputSchema": definitions.get(tool, {}).get("parameters") or {"type": "object"},
                "annotations": {"readOnlyHint": any(call.read_only for call in calls if call.name == tool)},
            }
            for tool in names
        ]

    async def start(self) -> None:
        return

    async def stop(self) -> None:
        return

    async def send(self, request: Request) -> Reply:
        rpc = Rpc.of(request.body)
        if not rpc.is_request:
            return Reply.of(202 if request.method == "POST" else 405, b"")
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": self._name, "version": "recorded"}}
        results: dict[str, JsonObject] = {
            "initialize": {"protocolVersion": rpc.params.get("protocolVersion"), **about},
            "tools/list": {"tools": self._tools},
            "ping": {},
        }
        # A client that is refused `server/discover` falls back on the handshake.
        if rpc.method not in results:
            return Mcp().failure(request, Failure("Method not found", _METHOD_NOT_FOUND))
        headers = {SESSION: secrets.token_hex(16)} if rpc.method == "initialize" else {}
        return Reply.of(200, Rpc({"jsonrpc": "2.0", "id": rpc.id}).encode(result=results[rpc.method]), headers)
