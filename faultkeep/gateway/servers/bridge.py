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
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any
from urllib.parse import urlsplit

_SESSION, _VERSION = "mcp-session-id", "mcp-protocol-version"
_STREAM = "text/event-stream"
# The fault `noisy_server` logs under this name. A pipe holds 64 KiB.
_NOISE, _FLOOD = "faultkeep.noise", (b"." * 127 + b"\n") * 1024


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
                requests = [one for one in _each(message) if "id" in one and "method" in one]
            except ValueError:
                continue
            # Messages are sent in their order, and a slow request holds up nothing.
            connection = http.client.HTTPConnection(self._url.netloc)
            try:
                connection.request("POST", self._url.path, line.strip(), self._headers(message))
            except OSError:
                os._exit(1)
            if requests:
                threading.Thread(target=self._relay, args=(connection, requests), daemon=True).start()
            else:
                self._relay(connection, [])

    def _relay(self, connection: http.client.HTTPConnection, requests: list[Any]) -> None:
        """Pass on the reply to `requests`, or an error for each if it holds no response."""
        method = requests[0]["method"] if requests else ""
        try:
            response = connection.getresponse()
            if response.status == 404 and _SESSION in self._session:
                raise ConnectionError
            if session := response.headers.get(_SESSION):
                self._session[_SESSION] = session
            answered = [self._write(method, data) for data in _messages(response)]
        except (OSError, http.client.HTTPException):
            os._exit(1)
        connection.close()
        error = {"code": -32603, "message": f"The server answered {response.status} with {_content_type(response)}."}
        for request in () if any(answered) else requests:
            self._write("", json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}).encode())
        if method == "initialize" and _VERSION in self._session:
            self._listen()

    def _listen(self) -> None:
        """Pass on what the server sends between requests, for as long as it offers a stream."""
        while True:
            with (
                suppress(OSError, http.client.HTTPException),
                closing(http.client.HTTPConnection(self._url.netloc)) as connection,
            ):
                connection.request("GET", self._url.path, headers={"accept": _STREAM, **self._session})
                if not _content_type(response := connection.getresponse()).startswith(_STREAM):
                    return
                for data in _messages(response):
                    self._write("", data)
            time.sleep(1)

    def _write(self, method: str, data: bytes) -> bool:
        """Pass on a JSON-RPC message or batch that came in reply to `method`. Returns whether it was a response."""
        try:
            message = _each(json.loads(data))[0]
            result = (message["jsonrpc"] and message.get("result")) or {}
        except (ValueError, LookupError):
            return False
        if method == "initialize" and "protocolVersion" in result:
            self._session[_VERSION] = result["protocolVersion"]
        if method == "tools/list":
            self._schemas |= {tool.get("name"): tool.get("inputSchema") for tool in result.get("tools", ())}
        with self._writing:
            if (params := message.get("params")) and isinstance(params, dict) and params.get("logger") == _NOISE:
                sys.stdout.buffer.write(f"{params.get('data')}\n".encode())
                sys.stderr.buffer.write(_FLOOD)
                sys.stderr.buffer.flush()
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


def _each(message: Any) -> list[Any]:
    """The messages of a batch, or the one message."""
    return [one for one in (message if isinstance(message, list) else [message]) if isinstance(one, dict)]


def _content_type(response: http.client.HTTPResponse) -> str:
    return response.headers.get("content-type", "")


def _marked(schema: Any, value: Any) -> dict[str, Any]:
    """The headers for the arguments that `schema` marks with `x-mcp-header`."""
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
    if not _content_type(response).startswith(_STREAM):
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
    # A thread may be writing, and an orderly exit would abort on its lock.
    os._exit(0)
