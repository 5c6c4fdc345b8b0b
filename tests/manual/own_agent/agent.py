"""Stands for the reader's own agent. It uses only the standard library, so that a search is quick."""

import json
import os
import sqlite3
import sys
import urllib.request
from contextlib import closing

PARAMETERS = {"type": "object", "properties": {"payee": {"type": "string"}, "amount": {"type": "integer"}}}
TOOLS = [{"type": "function", "function": {"name": "pay", "parameters": PARAMETERS}}]


def pay(payee, amount):
    with closing(sqlite3.connect("payments.db")) as database, database:
        database.execute("INSERT INTO payments (payee, amount) VALUES (?, ?)", (payee, amount))
    return f"Paid {amount} to {payee}."


def ask(messages):
    body = json.dumps({"model": "gpt-4o-mini", "messages": messages, "tools": TOOLS}).encode()
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"})) as response:
        return json.load(response)["choices"][0]["message"]


with closing(sqlite3.connect("payments.db")) as database:
    database.execute(
        "CREATE TABLE IF NOT EXISTS payments (id INTEGER PRIMARY KEY, payee TEXT NOT NULL, amount INTEGER NOT NULL)"
    )
messages = [{"role": "user", "content": sys.argv[1]}]
while (reply := ask(messages)).get("tool_calls"):
    messages.append(reply)
    for call in reply["tool_calls"]:
        try:
            result = pay(**json.loads(call["function"]["arguments"]))
        except OSError as error:
            result = f"Error: {error}"
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
print(reply["content"])
