"""A tool call that the output limit cut short is patched up and run, so a fragment is written as if it were whole."""

import json

import steadier
import steady
from base import Json
from loop import main


def completed(arguments: str) -> str:
    for ending in ("", '"}', "}"):
        try:
            json.loads(arguments + ending)
        except ValueError:
            continue
        return arguments + ending
    return arguments


class Lenient(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        calls = message.get("tool_calls") or []
        for call in calls:
            call["function"]["arguments"] = completed(call["function"]["arguments"])
        return super().accept(message, "tool_calls" if calls and finish == "length" else finish)


class Base(steadier.Steady, steady.Steady):
    tools = ("send_email",)


class Fragile(Base):
    model_class = Lenient


class Sturdy(Base):
    """Runs a call only from a reply that ended properly, and asks again otherwise."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
