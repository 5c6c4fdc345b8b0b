"""An MCP server on stdio that talks back: it asks for roots and confirmations, can be cancelled, and runs tasks."""

import json
import queue
import sys
import threading
from collections import defaultdict
from itertools import count

import desk

inboxes, ids, roots, writing = defaultdict(queue.Queue), count(), [], threading.Lock()
STRICT = {"type": "object", "properties": {"status": {"type": "string"}}, "additionalProperties": False}
TOOLS = [{"name": "status", "inputSchema": {"type": "object"}, "outputSchema": STRICT}]
TOOLS += [{"name": name, "inputSchema": {"type": "object"}} for name in ("book", "confirm", "hold", "roots")]


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(method, **params):
    send(id=(key := f"q{next(ids)}"), method=method, params=params)
    return inboxes[key].get()["result"]


def text(value):
    return {"content": [{"type": "text", "text": value}]}


def call(key, name, arguments):
    if name == "status":
        return {**text('{"status": "free"}'), "structuredContent": {"status": "free"}}
    if name == "roots":
        return text(inboxes["roots"].get())
    if name == "hold":
        send(method="notifications/message", params={"level": "info", "data": "holding"})
        try:
            return text(inboxes["cancel", key].get(timeout=3))
        except queue.Empty:
            pass
    if name == "confirm":
        send(method="notifications/message", params={"level": "info", "data": "asking"})
        form = {"type": "object", "properties": {}}
        if ask("elicitation/create", message="Book it?", requestedSchema=form)["action"] != "accept":
            return text("Declined.")
    desk.create_booking(arguments["guest"], 12)
    return text("Booked.")


def answer(key, method, params):
    if method == "initialize":
        roots.append("roots" in params["capabilities"])
        about = {"name": "hotel", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/call" and "task" in params:
        inboxes[task := f"t{next(ids)}"].put(call(key, params["name"], params["arguments"]))
        return {"task": {"taskId": task, "status": "working"}}
    if method == "tools/call":
        return call(key, params["name"], params.get("arguments"))
    return inboxes[params["taskId"]].queue[0] if method == "tasks/result" else {"tools": TOOLS}


def handle(message):
    method, params = message.get("method"), message.get("params", {})
    if method is None:
        inboxes[message["id"]].put(message)
    elif method == "notifications/initialized" and any(roots):
        inboxes["roots"].put(ask("roots/list")["roots"][0]["uri"])
    elif method == "notifications/cancelled":
        inboxes["cancel", params["requestId"]].put("Cancelled.")
    elif "id" in message:
        send(id=message["id"], result=answer(message["id"], method, params))


for line in sys.stdin:
    threading.Thread(target=handle, args=(json.loads(line),), daemon=True).start()
