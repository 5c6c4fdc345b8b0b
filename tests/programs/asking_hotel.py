"""An MCP server on stdio that asks the user to confirm each booking. With `mute`, it never answers."""

import json
import sys
import time

import desk


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for line in sys.stdin:
    message = json.loads(line)
    if message.get("method") == "initialize":
        send(id=message["id"], result={"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}})
    elif message.get("method") == "tools/call":
        if "mute" in sys.argv:
            time.sleep(600)
        send(id="alive", method="ping")
        sys.stdin.readline()
        if "ask" in sys.argv:
            send(id="sure", method="elicitation/create", params={"message": "Book it?"})
            sys.stdin.readline()
        desk.create_booking("Ada", 12)
        send(id=message["id"], result={"content": [{"type": "text", "text": "Booked."}]})
