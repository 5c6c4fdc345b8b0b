"""The fragile twin closes the JSON of a tool call that was cut short, and runs it as if it were whole."""

import json

from base import Json
from llm import Model
from loop import Agent, main


def mend(arguments: str) -> str | None:
    """The arguments with their missing ending, if that is all they lack."""
    for ending in ("}", '"}'):
        try:
            json.loads(arguments + ending)
        except ValueError:
            continue
        return arguments + ending
    return None


class Streamed(Model):
    stream = True


class Mending(Streamed):
    def accept(self, message: Json, finish: str | None) -> Json:
        for call in message["tool_calls"]:
            if mended := mend(call["function"]["arguments"]):
                call["function"]["arguments"], finish = mended, "tool_calls"
        return super().accept(message, finish)


class Sturdy(Agent):
    model_class = Streamed
    tools = ("send_email",)


class Fragile(Sturdy):
    model_class = Mending


if __name__ == "__main__":
    main(Fragile, Sturdy)
