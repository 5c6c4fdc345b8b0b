"""What the booking agents are made of: an MCP client, and a tool loop over Chat Completions.

It reads OPENAI_BASE_URL, OPENAI_API_KEY, MODEL and HOTEL_URL, and uses only the standard library.
"""

import json
import os
import urllib.error
import urllib.request
from collections.abc import Callable
from itertools import count
from typing import Any

Json = dict[str, Any]


def post(url: str, body: Json, headers: dict[str, str]) -> tuple[Json, str | None]:
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers})
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.loads(response.read() or "{}"), response.headers["Mcp-Session-Id"]


class Hotel:
    def __init__(self) -> None:
        self._ids = count(1)
        self.connect()
        self.tools: list[Json] = self.request("tools/list", {})["tools"]

    def connect(self) -> None:
        self._headers = {"Accept": "application/json, text/event-stream"}
        client = {"name": "assistant", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        post(os.environ["HOTEL_URL"], {"jsonrpc": "2.0", "method": "notifications/initialized"}, self._headers)

    def call(self, name: str, arguments: Json) -> tuple[str, bool]:
        """The tool's text, and whether it worked."""
        try:
            result = self.request("tools/call", {"name": name, "arguments": arguments})
        except OSError as error:
            return f"Error: {error}", False
        return result["content"][0]["text"], not result.get("isError")

    def request(self, method: str, params: Json) -> Json:
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        try:
            response, session = post(os.environ["HOTEL_URL"], request, self._headers)
        except urllib.error.HTTPError as error:
            if error.code != 404 or "Mcp-Session-Id" not in self._headers:
                raise
            # The server has forgotten the session, and did nothing.
            self.connect()
            response, session = post(os.environ["HOTEL_URL"], request, self._headers)
        if session:
            self._headers["Mcp-Session-Id"] = session
        if "error" in response:
            raise OSError(response["error"]["message"])
        return dict(response["result"])


def as_functions(tools: list[Json]) -> list[Json]:
    return [
        {
            "type": "function",
            "function": {"name": t["name"], "description": t["description"], "parameters": t["inputSchema"]},
        }
        for t in tools
    ]


def converse(task: str, hotel: Hotel, use_tool: Callable[[str, Json], str]) -> str:
    tools = as_functions(hotel.tools)
    messages = [{"role": "system", "content": "You book hotel rooms."}, {"role": "user", "content": task}]
    url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions"
    while True:
        request = {"model": os.environ.get("MODEL", "gpt-4o-mini"), "messages": messages, "tools": tools}
        reply, _ = post(url, request, {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"})
        message = reply["choices"][0]["message"]
        messages.append(message)
        if not message.get("tool_calls"):
            return str(message["content"])
        for call in message["tool_calls"]:
            text = use_tool(call["function"]["name"], json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
