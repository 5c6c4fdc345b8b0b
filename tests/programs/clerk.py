"""A light agent that keeps one thread across turns: a command, the function `main`, or given a port a service.

Flags: repairs (closes a call that a stopped turn left open).
"""

import json
import os
import select
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from plumbing import FLAGS, post

SAVED = Path(os.environ["FAULTKEEP_SCRATCH"], "thread.json")


def complete(thread):
    reply = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"model": "small", "messages": thread})
    return json.loads(reply)["choices"][0]["message"]


def run(call):
    params = {"name": call["function"]["name"], "arguments": json.loads(call["function"]["arguments"])}
    reply = post(os.environ["HOTEL"], {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    return json.loads(reply)["result"]["content"][0]["text"]


def main(turn, cancelled=lambda: False):
    thread = json.loads(SAVED.read_text()) if SAVED.exists() else []
    if "repairs" in FLAGS and thread and (calls := thread[-1].get("tool_calls")):
        thread += [{"role": "tool", "tool_call_id": call["id"], "content": "Stopped."} for call in calls]
    thread.append({"role": "user", "content": turn})
    while True:
        thread.append(message := complete(thread))
        SAVED.write_text(json.dumps(thread))
        if not message.get("tool_calls"):
            return message["content"]
        thread += [{"role": "tool", "tool_call_id": one["id"], "content": run(one)} for one in message["tool_calls"]]
        if cancelled():
            return ""


class Handler(BaseHTTPRequestHandler):
    def left(self):
        return bool(select.select([self.connection], [], [], 0)[0])

    def do_POST(self):
        turn = json.loads(self.rfile.read(int(self.headers["content-length"])))["task"]
        try:
            status, answer = 200, main(turn, self.left)
        except OSError as error:
            status, answer = 500, str(error)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer.encode())


if __name__ == "__main__" and sys.argv[1:]:
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
elif __name__ == "__main__":
    print(main(os.environ["FAULTKEEP_TASK"]))
