"""A tool loop over Chat Completions with plain functions, a fixed database, and nothing but the standard library."""

import json
import os
import sqlite3
import sys
import urllib.request
from contextlib import closing


def insert(order, amount):
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as database:
        if not ("CAREFUL" in os.environ and database.execute("SELECT 1 FROM refunds").fetchone()):
            database.execute("INSERT INTO refunds (order_id, amount) VALUES (?, ?)", (order, amount))


class Refund:
    def run(self, context, order, amount):
        insert(order, amount)
        return "refunded"


def list_refunds(context):
    with closing(sqlite3.connect("shop.db")) as database:
        return json.dumps(database.execute("SELECT * FROM refunds").fetchall())


TOOLS = {"refund": Refund().run, "list_refunds": list_refunds}


def dispatch(name, arguments, context):
    try:
        return TOOLS[name](context, **arguments)
    except OSError as error:
        if "UNGUARDED" in os.environ:
            raise
        return f"Error: {error}"


def main(task):
    tools = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in TOOLS]
    messages = [{"role": "user", "content": task}]
    while True:
        body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        messages.append(message := json.load(urllib.request.urlopen(request))["choices"][0]["message"])
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            result = dispatch(call["function"]["name"], json.loads(call["function"]["arguments"]), {"call": call["id"]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


if __name__ == "__main__":
    print(main(sys.argv[1]))
