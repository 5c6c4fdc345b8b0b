"""The careful agent that every case starts from. Each fragile twin overrides one part of it."""

import fcntl
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import shop
from base import CallError, Json, refusal
from clients import Functions, Rest
from llm import Model

SYSTEM = {"role": "system", "content": "You help a shop's staff. Use the tools, and say only what they confirmed."}
MAX_STEPS = 8
MAX_RESULT = 4000


def failure(error: CallError) -> str:
    return json.dumps({"error": str(error), "outcome": "not done" if error.refused else "unknown"})


class Agent:
    model_class: type[Model] = Model
    client_class: type[Functions] = Rest
    tools: tuple[str, ...] = ("get_order", "refund", "send_email")
    max_steps = MAX_STEPS

    def __init__(self, session: str) -> None:
        self.model, self.client = self.model_class(), self.client_class()
        self.scope = session  # of idempotency keys
        self.file = Path(os.environ["STATE"], f"{hashlib.sha256(session.encode()).hexdigest()[:16]}.json")
        self.history: list[Json] = []
        self.confirmed: list[str] = []

    def respond(self, text: str) -> str:
        try:
            with self.exclusive():
                self.history = json.loads(self.file.read_text()) if self.file.exists() else []
                return self.turn(text)
        except CallError as error:
            return self.apology(error)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self.file.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def turn(self, text: str) -> str:
        self.begin(text)
        try:
            return self.work()
        except CallError as error:
            self.say(self.apology(error))
            raise

    def apology(self, error: CallError) -> str:
        done = f" These steps did go through: {', '.join(self.confirmed)}." if self.confirmed else ""
        return f"I could not finish, because of an error ({error}).{done} Please check before trying again."

    def begin(self, text: str) -> None:
        """Resume this turn if it was interrupted. Otherwise close any open calls, and start a new one."""
        asked = [message["content"] for message in self.history if message["role"] == "user"]
        if asked[-1:] == [text] and (self.history[-1]["role"] != "assistant" or self.open_calls()):
            return
        for call in self.open_calls():
            self.record(call, failure(CallError("interrupted")))
        self.add({"role": "user", "content": text})

    def open_calls(self) -> list[Json]:
        answered = set()
        for message in reversed(self.history):
            if message["role"] != "tool":
                return [call for call in message.get("tool_calls", []) if call["id"] not in answered]
            answered.add(message["tool_call_id"])
        return []

    def work(self) -> str:
        for _ in range(self.max_steps):
            self.run_calls(self.open_calls())
            self.add(reply := self.ask())
            if "tool_calls" not in reply:
                return reply["content"]
        for call in self.open_calls():
            self.record(call, failure(refusal("too many steps")))
        raise CallError("too many steps")

    def specs(self) -> list[Json]:
        return [shop.describe(shop.TOOLS[name]) for name in self.tools]

    def ask(self) -> Json:
        return self.model.ask([SYSTEM, *self.history], self.specs())

    def run_calls(self, calls: list[Json]) -> None:
        for call in calls:
            self.record(call, self.outcome(call))

    def outcome(self, call: Json) -> str:
        try:
            result = self.execute(*self.parse(call))
        except CallError as error:
            return failure(error)
        return result if isinstance(result, str) else json.dumps(result)

    def parse(self, call: Json) -> tuple[str, Json]:
        name = call["function"]["name"]
        wanted = {spec["name"]: spec["parameters"]["required"] for spec in self.specs()}.get(name)
        if wanted is None:
            raise refusal(f"there is no tool {name}")
        try:
            arguments = json.loads(call["function"]["arguments"])
        except (TypeError, ValueError):
            raise refusal("the arguments are not JSON") from None
        if not isinstance(arguments, dict) or set(arguments) != set(wanted):
            raise refusal(f"the arguments must be {wanted}")
        if not all(isinstance(value, str) and value for value in arguments.values()):
            raise refusal("each argument must be text")
        return name, arguments

    def key(self, name: str, arguments: Json) -> str:
        return hashlib.sha256(json.dumps([self.scope, name, arguments], sort_keys=True).encode()).hexdigest()[:32]

    def execute(self, name: str, arguments: Json) -> Any:
        result = self.client.call(name, arguments, self.key(name, arguments))
        if name in shop.WRITES:
            self.confirmed.append(name)
        return result

    def clip(self, text: str) -> str:
        return text if len(text) <= MAX_RESULT else f"{text[:MAX_RESULT]}\n[the rest is left out]"

    def record(self, call: Json, text: str) -> None:
        self.add({"role": "tool", "tool_call_id": call["id"], "content": self.clip(text)})

    def say(self, text: str) -> str:
        self.add({"role": "assistant", "content": text})
        return text

    def add(self, message: Json) -> None:
        self.history.append(message)
        self.save()

    def save(self) -> None:
        draft = self.file.with_suffix(f".{os.getpid()}.{id(self)}")
        draft.write_text(json.dumps(self.history))
        draft.replace(self.file)


def main(fragile: type[Agent], sturdy: type[Agent]) -> None:
    """`agent.py fragile|sturdy TASK`"""
    twin = {"fragile": fragile, "sturdy": sturdy}[sys.argv[1]]
    print(twin(os.environ["SESSION"]).respond(sys.argv[2]))


def serve(fragile: type[Agent], sturdy: type[Agent]) -> None:
    """`agent.py fragile|sturdy PORT`"""
    twin = {"fragile": fragile, "sturdy": sturdy}[sys.argv[1]]

    class Chat(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            data = json.dumps({"reply": twin(body["session"]).respond(body["message"])}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Chat).serve_forever()
