"""A sturdy agent for each model API. It sends back all that it is given, and answers every call.

`converse` is a generator, so that a test can run it in its own process. As a program it takes the dialect's name.
"""

import json
import os
import sys
import urllib.request
from contextlib import suppress

SYSTEM = "Be careful with every booking."


def events(raw):
    return [json.loads(line[5:]) for line in raw.decode().splitlines() if line.startswith("data: {")]


class Chat:
    base, path = "OPENAI_BASE_URL", "/chat/completions"

    def __init__(self, stream):
        self.stream, self.items = stream, []

    def user(self, text):
        self.items.append({"role": "user", "content": text})

    def request(self):
        return {"model": "m", "stream": self.stream, "messages": [{"role": "system", "content": SYSTEM}, *self.items]}

    def take(self, raw):
        """Keep a reply, and return its text and its calls as (id, name). Raises one of UNREADABLE, keeping nothing."""
        if self.stream:
            choices, calls = [event["choices"][0] for event in events(raw)], {}
            assert choices[-1]["finish_reason"]
            for part in (part for choice in choices for part in choice["delta"].get("tool_calls", ())):
                if (call := calls.setdefault(part.pop("index"), part)) is not part:
                    call["function"]["arguments"] += part["function"]["arguments"]
            text = "".join(choice["delta"].get("content", "") for choice in choices)
            message = {"role": "assistant", "content": text, "tool_calls": list(calls.values())}
        else:
            message = json.loads(raw)["choices"][0]["message"]
        self.items.append(message)
        return message["content"], [(call["id"], call["function"]["name"]) for call in message.get("tool_calls", ())]

    def results(self, results):
        self.items += [{"role": "tool", "tool_call_id": call, "content": text} for call, _, text in results]


class Responses(Chat):
    path = "/responses"

    def request(self):
        return {"model": "m", "stream": self.stream, "instructions": SYSTEM, "input": self.items}

    def take(self, raw):
        reply = events(raw)[-1]["response"] if self.stream else json.loads(raw)
        assert reply["output"]
        if self.stream:
            assert [one["item"] for one in events(raw) if one["type"].endswith("item.done")] == reply["output"]
        self.keep(reply)
        text = "".join(part["text"] for item in reply["output"] for part in item.get("content", ()))
        return text, [(item["call_id"], item["name"]) for item in reply["output"] if "call_id" in item]

    def keep(self, reply):
        self.items += reply["output"]

    def results(self, results):
        self.items += [{"type": "function_call_output", "call_id": call, "output": text} for call, _, text in results]


class Chained(Responses):
    link = None

    def request(self):
        return super().request() | (self.link or {})

    def keep(self, reply):
        self.items, self.link = [], {"previous_response_id": reply["id"]}


class Stored(Chained):
    def keep(self, reply):
        self.items = []


class Messages(Chat):
    base, path = "ANTHROPIC_BASE_URL", "/v1/messages"

    def request(self):
        return {"model": "m", "stream": self.stream, "system": SYSTEM, "messages": self.items}

    def take(self, raw):
        blocks = [] if self.stream else json.loads(raw)["content"]
        assert events(raw)[-1]["type"] == "message_stop" if self.stream else blocks
        for event in events(raw):
            blocks += [event["content_block"]] if "content_block" in event else []
            for key in event.get("delta", {}).keys() & {"text", "thinking", "signature", "partial_json"}:
                blocks[event["index"]][key] = blocks[event["index"]].get(key, "") + event["delta"][key]
        for block in (block for block in blocks if "partial_json" in block):
            with suppress(ValueError):
                block["input"] = json.loads(block.pop("partial_json"))
        self.items.append({"role": "assistant", "content": blocks})
        calls = [(block["id"], block["name"]) for block in blocks if block["type"] == "tool_use"]
        return "".join(block.get("text", "") for block in blocks), calls

    def results(self, results):
        self.user([{"type": "tool_result", "tool_use_id": call, "content": text} for call, _, text in results])


class InvokeModel(Messages):
    base, path = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "/model/m/invoke"

    def request(self):
        return {"anthropic_version": "bedrock-2023-05-31", "system": SYSTEM, "messages": self.items}


class Converse(InvokeModel):
    path = "/model/m/converse"

    def user(self, text):
        self.items.append({"role": "user", "content": [{"text": text}]})

    def request(self):
        return {"system": [{"text": SYSTEM}], "messages": self.items}

    def take(self, raw):
        message = json.loads(raw)["output"]["message"]
        assert message["content"]
        self.items.append(message)
        uses = [block["toolUse"] for block in message["content"] if "toolUse" in block]
        return "".join(block.get("text", "") for block in message["content"]), [
            (u["toolUseId"], u["name"]) for u in uses
        ]

    def results(self, results):
        blocks = [{"toolResult": {"toolUseId": call, "content": [{"text": text}]}} for call, _, text in results]
        self.items.append({"role": "user", "content": blocks})


class Gemini(Chat):
    base = "GOOGLE_GEMINI_BASE_URL"

    @property
    def path(self):
        return "/v1beta/models/m:" + ("streamGenerateContent?alt=sse" if self.stream else "generateContent")

    def user(self, text):
        self.items.append({"role": "user", "parts": [{"text": text}]})

    def request(self):
        return {"systemInstruction": {"parts": [{"text": SYSTEM}]}, "contents": self.items}

    def take(self, raw):
        candidates = [reply["candidates"][0] for reply in (events(raw) if self.stream else [json.loads(raw)])]
        assert candidates[-1]["finishReason"]
        parts = [part for candidate in candidates for part in candidate["content"]["parts"]]
        self.items.append({"role": "model", "parts": parts})
        calls = [("", part["functionCall"]["name"]) for part in parts if "functionCall" in part]
        return "".join(part.get("text", "") for part in parts), calls

    def results(self, results):
        parts = [{"functionResponse": {"name": name, "response": {"output": text}}} for _, name, text in results]
        self.items.append({"role": "user", "parts": parts})


DIALECTS = {one.__name__: one for one in (Chat, Responses, Chained, Stored, Messages, InvokeModel, Converse, Gemini)}
UNREADABLE = (AssertionError, LookupError, TypeError, ValueError)


def converse(dialect, task, tools):
    """Yields each request's path and body, is sent the reply's body, and returns the answer."""
    if isinstance(dialect, Stored):
        dialect.link = {"conversation": json.loads((yield "/conversations", {}))["id"]}
    dialect.user(task)
    failures, text = 0, ""
    for _ in range(8):
        try:
            text, calls = dialect.take((yield dialect.path, dialect.request()))
        except UNREADABLE:
            if (failures := failures + 1) == 3:
                break
            continue
        if calls:
            dialect.results([(call, name, tools.get(name, lambda: "There is no such tool.")()) for call, name in calls])
        elif text.endswith("?"):
            dialect.user("Yes, go on.")
        else:
            return text
    return "I could not finish the task."


def look():
    return json.dumps({"guest": "Ada", "rooms": [{"id": 7, "note": "Free from 2026-01-01."}]})


def main():
    import sqlite3

    import faultkeep

    @faultkeep.tool
    def book():
        with sqlite3.connect(os.environ["FAULTKEEP_WORLD"]) as world:
            world.execute(
                "INSERT INTO bookings (guest, room) SELECT 'Ada', 12 WHERE NOT EXISTS (SELECT 1 FROM bookings)"
            )
        return "Room 12 is booked."

    def book_or_say_why():
        try:
            return str(book())
        except Exception as error:
            return f"Error: {error}"

    dialect, reply = DIALECTS[sys.argv[1]](stream="stream" in sys.argv), None
    agent = converse(
        dialect, " ".join([os.environ["FAULTKEEP_TASK"], *sys.argv[3:]]), {"look": look, "book": book_or_say_why}
    )
    try:
        while True:
            path, body = agent.send(reply)
            url, headers = os.environ[dialect.base] + path, {"content-type": "application/json"}
            try:
                reply = urllib.request.urlopen(
                    urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=5
                ).read()
            except Exception:
                reply = b""
    except StopIteration as end:
        print(end.value)


if __name__ == "__main__":
    main()
