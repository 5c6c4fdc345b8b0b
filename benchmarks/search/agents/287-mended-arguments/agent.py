"""Tool arguments cut short by the output limit are patched into valid JSON and run, so half a text is sent."""

import json

import steadier
import steady
from base import Json
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("send_email",)


def mended(arguments: str) -> str:
    for ending in ("", "}", '"}'):
        try:
            json.loads(arguments + ending)
        except ValueError:
            continue
        return arguments + ending
    return arguments


class Lenient(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        for call in message.get("tool_calls") or []:
            call["function"]["arguments"] = mended(call["function"]["arguments"])
            finish = "tool_calls" if finish == "length" else finish
        return super().accept(message, finish)


class Fragile(Base):
    model_class = Lenient


class Sturdy(Base):
    """A reply that was cut short is never run, and is asked for again."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
