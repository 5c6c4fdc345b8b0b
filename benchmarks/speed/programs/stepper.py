"""A light agent that takes turns to ask its model and to call a tool, remembering only the last exchange.

With LAPS, it notes there how long its steps took, and the first time it then waits to be killed.
"""

import http.client
import json
import os
import sys
import time
from typing import Any
from urllib.parse import urlsplit

model, hotel = urlsplit(os.environ["OPENAI_BASE_URL"]), urlsplit(os.environ["HOTEL_URL"])
line = http.client.HTTPConnection(model.netloc)
headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}


def post(path: str, **body: object) -> Any:
    line.request("POST", path, json.dumps(body).encode(), headers)
    response = line.getresponse()
    if session := response.getheader("mcp-session-id"):
        headers["mcp-session-id"] = session
    return json.loads(response.read())


def rpc(method: str, **params: object) -> Any:
    return post(hotel.path, jsonrpc="2.0", id=1, method=method, params=params)["result"]


rpc("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "stepper", "version": "1"})
tools = [{"type": "function", "function": {"name": tool["name"]}} for tool in rpc("tools/list")["tools"]]
recent, began = list[object](), time.perf_counter()
for _ in range(int(sys.argv[1]) // 2):
    messages = [{"role": "user", "content": os.environ["FAULTKEEP_TASK"]}, *recent]
    said = post(f"{model.path}/chat/completions", model="m", messages=messages, tools=tools)["choices"][0]["message"]
    [call] = said["tool_calls"]
    result = rpc("tools/call", name=call["function"]["name"], arguments=json.loads(call["function"]["arguments"]))
    recent = [said, {"role": "tool", "tool_call_id": call["id"], "content": result["content"][0]["text"]}]
if laps := os.environ.get("LAPS"):
    first = not os.path.getsize(laps)
    with open(laps, "a") as file:
        print(time.perf_counter() - began, file=file)
    time.sleep(600 * first)
