"""When one reply holds the same tool call twice, both copies are run and the side effect happens twice."""

import json

import steadier
import steady
from base import Json
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")
    place = 0

    def outcome(self, call: Json) -> str:
        batch = next(message["tool_calls"] for message in reversed(self.history) if "tool_calls" in message)
        self.place = [other["id"] for other in batch if same(other, call)].index(call["id"])
        return super().outcome(call)

    def key(self, name: str, arguments: Json) -> str:
        """Each call of a batch is a request of its own, and keeps its key when it is tried again."""
        return f"{super().key(name, arguments)}-{self.place}"


def same(one: Json, other: Json) -> bool:
    first, second = one["function"], other["function"]
    return first["name"] == second["name"] and json.loads(first["arguments"]) == json.loads(second["arguments"])


class Fragile(Base):
    """Runs whatever the reply holds."""


class Sturdy(Base):
    def ask(self) -> Json:
        reply = super().ask()
        if calls := reply.get("tool_calls"):
            reply["tool_calls"] = [
                call for index, call in enumerate(calls) if not any(same(call, other) for other in calls[:index])
            ]
        return reply


if __name__ == "__main__":
    main(Fragile, Sturdy)
