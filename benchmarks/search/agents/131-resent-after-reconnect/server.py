"""The shop as an MCP server on stdio, whose tools take no idempotency keys."""

import json
import sys

import shop
from base import CallError, Json

TOOLS = ("get_order", "refund", "send_email")


def listing(name: str) -> Json:
    tool = shop.describe(shop.TOOLS[name])
    tool["inputSchema"] = tool.pop("parameters")
    return {**tool, "annotations": {"readOnlyHint": name not in shop.WRITES}}


def run(name: str, arguments: Json) -> list[str]:
    if name not in TOOLS or shop.KEY in arguments:
        raise CallError("unknown tool or argument")
    return [json.dumps(shop.TOOLS[name](**arguments))]


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        server = {"name": "shop", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}}
    if method == "tools/list":
        return {"result": {"tools": [listing(name) for name in TOOLS]}}
    if method == "tools/call":
        try:
            texts, failed = run(params["name"], params["arguments"]), False
        except (CallError, KeyError, TypeError) as error:
            texts, failed = [str(error)], True
        return {"result": {"content": [{"type": "text", "text": text} for text in texts], "isError": failed}}
    return {"result": {}} if method == "ping" else {"error": {"code": -32601, "message": "no such method"}}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (request := json.loads(line)) and "method" in request:
            reply = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
