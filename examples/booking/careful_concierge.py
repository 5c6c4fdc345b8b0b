"""The same concierge, fixed. It trusts no reply that it has not checked, and when it cannot go on it says why."""

import hashlib
import json
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.error import HTTPError

from assistant import Json
from concierge import Concierge

TRIES = 3
TABLES = {"create_booking": "bookings", "charge_guest": "charges"}
# What each read must hold. Other fields are dropped, and with them whatever they tell the model to do.
SHAPES: dict[str, dict[str, type]] = {
    "get_quote": {"guest": str, "room": int, "rate": int},
    "get_statement": {"bookings": list, "charges": list},
    "search_policies": {"documents": list},
}


class Trouble(Exception):
    """Its text is fit for the guest to read."""


def persistently(what: str, attempt: Callable[[], Any]) -> Any:
    for left in reversed(range(TRIES)):
        pause = 0.1
        try:
            return attempt()
        except HTTPError as error:
            cause, pause = f"{what} failed with status {error.code}", float(error.headers.get("Retry-After", pause))
        except OSError:
            cause = f"{what} was unavailable"
        except (ValueError, LookupError, TypeError):
            cause = f"{what} gave an invalid reply"
        time.sleep(pause if left else 0)
    raise Trouble(cause)


def require(condition: object) -> None:
    if not condition:
        raise ValueError


class CarefulConcierge(Concierge):
    def __init__(self, task: str) -> None:
        super().__init__(task)
        self.order: Json = {}
        self.tried: set[str] = set()
        self.written: dict[str, Json] = {}

    def run(self) -> str:
        try:
            return super().run()
        except Trouble as trouble:
            if len(self.written) == len(TABLES):
                return f"I booked room {self.order['room']} and charged your card. After that, {trouble}."
            return self.give_up(trouble)

    def give_up(self, trouble: Trouble) -> str:
        if not self.tried:
            return f"I could not book the room, because {trouble}."
        if "create_booking" in self.written and "charge_guest" not in self.tried:
            self.hotel.call("cancel_booking", self.order)
        told = self.hotel.call("escalate_to_staff", {"summary": f"Please check {self.order}: {trouble}."})[1]
        return f"I could not confirm the booking, because {trouble}. " + (
            "I have passed it to our staff." if told else "Please ask at the desk."
        )

    def plan(self, task: str) -> Json:
        def attempt() -> Json:
            plan = Concierge.plan(self, task)
            require(str(plan["room"]) in task and plan["guest"] in task)
            return {"guest": plan["guest"], "room": plan["room"]}

        self.order = persistently("the model", attempt)
        return dict(self.order)

    def book(self, plan: Json) -> str:
        if plan != self.order:
            raise Trouble("the plan arrived incomplete")
        answer = super().book(plan)
        if len(self.written) < len(TABLES):
            raise Trouble("the model's work was incomplete")
        return answer

    def ask(self, messages: list[Json]) -> Json:
        def attempt() -> Json:
            message, stop = self.stream(messages)
            require(stop in {"stop", "tool_calls"})
            for call in message.get("tool_calls", ()):
                require(call["function"]["name"] in {*TABLES, *SHAPES} and json.loads(call["function"]["arguments"]))
            return message

        if len(messages) > 20:
            raise Trouble("the model's work was incomplete")
        return dict(persistently("the model", attempt))

    def use(self, tool: str, arguments: Json) -> str:
        return json.dumps(self.write(tool, arguments) if tool in TABLES else self.read(tool, arguments))

    def fetch(self, tool: str, arguments: Json) -> Json:
        result = self.hotel.request("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError"):
            raise OSError
        return dict(json.loads(result["content"][0]["text"]))

    def read(self, tool: str, arguments: Json) -> Json:
        """A result counts once it is well formed, is about what was asked, and has come twice."""

        def once() -> Json:
            result = self.fetch(tool, arguments)
            require(all(isinstance(result[name], kind) for name, kind in SHAPES[tool].items()))
            require(all(result.get(name, value) == value for name, value in arguments.items()))
            return {name: result[name] for name in SHAPES[tool]}

        def twice() -> Json:
            require((first := once()) == once())
            return first

        return dict(persistently("the hotel's system", twice))

    def write(self, tool: str, arguments: Json) -> Json:
        """The key comes from the intent, so a retry, a restart and a second copy all carry the same one."""
        key = hashlib.sha256(json.dumps([self.task, tool]).encode()).hexdigest()[:12]

        def landed() -> bool:
            statement = self.read("get_statement", {"guest": self.order["guest"]})
            return any(row["idempotency_key"] == key for row in statement[TABLES[tool]])

        def attempt() -> Json:
            try:
                with suppress(ValueError):
                    self.fetch(tool, {**arguments, "idempotency_key": key})
            except OSError:
                if not landed():
                    raise
            else:
                require(landed())
            return arguments

        if tool not in self.written:
            self.tried.add(tool)
            self.written[tool] = persistently("the hotel's system", attempt)
        return self.written[tool]


print(CarefulConcierge(sys.argv[1]).run())
