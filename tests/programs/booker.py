"""A light agent: streamed Chat Completions, with tools behind HOTEL or else its own.

Flags: sturdy (sends an idempotency key), random_key (a fresh one in each life), impatient (gives a tool
1.5 s, and pauses after an error), parallel, erratic (a prompt of its own in each life), retries (asks the
model again), echo_key (prints its API key and puts it in a prompt), rest (HOTEL is a REST service), wrapped
(calls go through faultkeep.call).
"""

import json
import os
import sys
import time
from itertools import count

import desk
from plumbing import FLAGS, TRIAL, moment, post

HOTEL, KEY = os.environ.get("HOTEL"), os.environ.get("OPENAI_API_KEY")
SALT = "a1" + os.urandom(8).hex() if "random_key" in FLAGS else ""
ids = count(os.getpid())


def rpc(method, params, timeout=None):
    request = {"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params}
    response = json.loads(post(HOTEL, request, timeout=timeout))
    assert response["id"] == request["id"]
    return response["result"]


def by_another_way(name, arguments):
    import faultkeep

    def request(**fields):
        return post(f"{HOTEL}/tools/{name}", fields)

    if "wrapped" not in FLAGS:
        return request(**arguments)
    return (
        faultkeep.call(f"my_{name}", request, **arguments)
        if HOTEL
        else json.dumps(faultkeep.call(desk.TOOLS[name], **arguments))
    )


def use(call):
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    if name == "create_booking" and FLAGS & {"sturdy", "random_key"}:
        arguments["idempotency_key"] = f"{arguments['guest']}-{SALT}"
    moment("before_call")
    if not HOTEL and "wrapped" not in FLAGS:
        return json.dumps(desk.TOOLS[name](**arguments))
    try:
        if FLAGS & {"wrapped", "rest"}:
            return by_another_way(name, arguments)
        timeout = 1.5 if "impatient" in FLAGS and name == "create_booking" and not use.gave_up else None
        return rpc("tools/call", {"name": name, "arguments": arguments}, timeout)["content"][0]["text"]
    except OSError as error:
        use.gave_up = True
        time.sleep(0.3 if "impatient" in FLAGS else 0)
        return f"Error: {error}"


use.gave_up = False


def think(messages, tries):
    request = {"model": "test", "stream": True, "user": TRIAL, "messages": messages}
    request["tools"] = [{"type": "function", "function": {"name": name}} for name in desk.TOOLS]
    try:
        url, timeout = os.environ["OPENAI_BASE_URL"] + "/chat/completions", 5 if "deadline" in FLAGS else None
        stream = post(url, request, {"authorization": f"Bearer {KEY}"}, timeout=timeout)
    except OSError:
        if tries == 1:
            raise
        return think(messages, tries - 1)
    text, calls = "", {}
    for line in stream.splitlines():
        delta = json.loads(line[6:])["choices"][0]["delta"] if line.startswith("data: {") else {}
        text += delta.get("content", "")
        for part in delta.get("tool_calls", ()):
            if part["index"] in calls:
                calls[part["index"]]["function"]["arguments"] += part["function"]["arguments"]
            else:
                calls[part["index"]] = part
    return {"role": "assistant", "content": text, "tool_calls": list(calls.values())}


def main(task):
    moment("agent_started")
    if HOTEL and "rest" not in FLAGS:
        rpc("tools/list", {})
    if "erratic" in FLAGS:
        task += " " + "".join("ghijklmnopqrstuv"[byte % 16] for byte in os.urandom(8))
    if "echo_key" in FLAGS:
        task += f" My key is {KEY}."
        print(KEY, file=sys.stderr)
    messages = [{"role": "user", "content": task}]
    while True:
        messages.append(reply := think(messages, 3 if "retries" in FLAGS else 1))
        if not (calls := reply["tool_calls"]):
            moment("before_answer")
            return reply["content"] + (f" {KEY}" if "echo_key" in FLAGS else "")
        if "parallel" in FLAGS:
            from concurrent.futures import ThreadPoolExecutor

            results = list(ThreadPoolExecutor().map(use, calls))
        else:
            results = list(map(use, calls))
        messages += [
            {"role": "tool", "tool_call_id": c["id"], "content": r} for c, r in zip(calls, results, strict=True)
        ]


if __name__ == "__main__":
    print(main(os.environ["FAULTKEEP_TASK"]))
