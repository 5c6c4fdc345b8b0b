"""Serve MCP on standard input and output, by passing each message to a streamable-HTTP URL.

    python -I -S bridge.py URL

It needs only the standard library, and nothing from its environment, of which MCP clients pass on very little.
When a connection drops or the session is gone it exits, as a server that had died would.
"""

import base64
import http.client
import json
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

_SESSION, _VERSION = "mcp-session-id", "mcp-protocol-version"


class Bridge:
    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        self._session: dict[str, str] = {}
        self._schemas: dict[str, Any] = {}
        self._writing = threading.Lock()

    def serve(self) -> None:
        for line in sys.stdin.buffer:
            try:
                message = json.loads(line)
                is_request = "id" in message and "method" in message
            except (ValueError, TypeError):
                continue
            # Notifications keep their order, and a slow request holds up nothing.
            if is_request:
                threading.Thread(target=self._relay, args=(message, line), daemon=True).start()
            else:
                self._relay(message, line)

    def _relay(self, message: Any, line: bytes) -> None:
        connection = http.client.HTTPConnection(self._url.netloc)
        try:
            connection.request("POST", self._url.path, line.strip(), self._headers(message))
            response = connection.getresponse()
            if response.status == 404 and _SESSION in self._session:
                raise ConnectionError
            if session := response.headers.get(_SESSION):
                self._session[_SESSION] = session
            answered = [self._write(message, data) for data in _messages(response)]
            if "id" in message and "method" in message and not any(answered):
                kind = response.headers.get("content-type")
                error = {"code": -32603, "message": f"The server answered {response.status} with {kind}."}
                self._write(message, json.dumps({"jsonrpc": "2.0", "id": message["id"], "error": error}).encode())
        except (OSError, http.client.HTTPException):
            os._exit(1)
        finally:
            connection.close()

    def _write(self, request: Any, data: bytes) -> bool:
        """Pass on a JSON-RPC message, and say whether it was a response."""
        try:
            message = json.loads(data)
            result = (message["jsonrpc"] and message.get("result")) or {}
        except (ValueError, LookupError, TypeError):
            return False
        if request.get("method") == "initialize" and "protocolVersion" in result:
            self._session[_VERSION] = result["protocolVersion"]
        if request.get("method") == "tools/list":
            self._schemas |= {tool.get("name"): tool.get("inputSchema") for tool in result.get("tools", ())}
        with self._writing:
            sys.stdout.buffer.write(data.replace(b"\r", b" ").replace(b"\n", b" ") + b"\n")
            sys.stdout.buffer.flush()
        return "method" not in message

    def _headers(self, message: Any) -> dict[str, str]:
        headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
        params = (message.get("params") if isinstance(message, dict) else None) or {}
        version = (params.get("_meta") or {}).get("io.modelcontextprotocol/protocolVersion")
        if version is None:
            return headers | self._session
        # The stateless revision repeats parts of the body in headers.
        repeated = {
            _VERSION: version,
            "mcp-method": message["method"],
            "mcp-name": params.get("name", params.get("uri")),
        }
        repeated |= _marked(self._schemas.get(params.get("name", "")), params.get("arguments"))
        return headers | {name: _encoded(value) for name, value in repeated.items() if value is not None}


def _marked(schema: Any, value: Any) -> dict[str, Any]:
    if not isinstance(schema, dict):
        return {}
    found = {f"mcp-param-{schema['x-mcp-header']}": value} if "x-mcp-header" in schema else {}
    for name, inner in schema.get("properties", {}).items() if isinstance(value, dict) else ():
        found |= _marked(inner, value.get(name))
    return found


def _encoded(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    safe = text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?")
    return text if safe else f"=?base64?{base64.b64encode(text.encode()).decode()}?="


def _messages(response: http.client.HTTPResponse) -> Iterator[bytes]:
    if not response.headers.get("content-type", "").startswith("text/event-stream"):
        yield response.read()
        return
    data: list[bytes] = []
    for line in response:
        if line.startswith(b"data:"):
            data.append(line[5:].strip())
        elif not line.strip():
            yield b" ".join(data)
            data = []


if __name__ == "__main__":
    Bridge(sys.argv[1]).serve()
