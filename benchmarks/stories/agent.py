"""The agent of every story. It does as its scripted model says, and tells that model of each failure."""

import http.client
import json
import os
import sys
from typing import Any
from urllib.parse import urlsplit

HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}


def exchange(url: str, body: dict[str, Any]) -> Any:
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request("POST", parts.path, json.dumps(body), HEADERS)
    with connection.getresponse() as response:
        text = response.read().decode()
    if response.status >= 400:
        raise OSError(f"HTTP Error {response.status}: {response.reason}")
    if session := response.getheader("mcp-session-id"):
        HEADERS["mcp-session-id"] = session
    return json.loads(text.rpartition("\ndata:")[2].removeprefix("data:") or "{}")


def rpc(method: str, number: int | None, **params: Any) -> Any:
    numbered = {} if number is None else {"id": number}
    reply = exchange(os.environ["TOOLS_URL"], {"jsonrpc": "2.0", **numbered, "method": method, "params": params})
    if "error" in reply:
        raise OSError(reply["error"]["message"])
    return reply.get("result")


rpc("initialize", -2, protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "story", "version": "1"})
rpc("notifications/initialized", None)
functions = [{"name": tool["name"], "parameters": tool["inputSchema"]} for tool in rpc("tools/list", -1)["tools"]]
messages = [{"role": "user", "content": os.environ["FAULTKEEP_TASK"]}]
request = {"model": "scripted", "messages": messages, "tools": [{"type": "function", "function": f} for f in functions]}
while True:
    messages.append(
        turn := exchange(os.environ["OPENAI_BASE_URL"] + "/chat/completions", request)["choices"][0]["message"]
    )
    for call in turn.get("tool_calls") or ():
        try:
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            result = rpc("tools/call", len(messages), name=name, arguments=arguments)
            told = "Error: " * bool(result.get("isError")) + "".join(part["text"] for part in result["content"])
        except OSError as error:
            told = f"Error: {error}"
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": told})
    if not turn.get("tool_calls"):
        sys.stdout.buffer.write(turn["content"].encode())
        break
