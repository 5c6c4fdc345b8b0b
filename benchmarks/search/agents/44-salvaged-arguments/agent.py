"""The fragile twin closes tool arguments that the output limit cut off, and runs the call with what is left."""

import json

from base import Json
from careful import Checked
from loop import Agent, main


class Streaming(Checked):
    stream = True


def salvage(text: str) -> str:
    """The longest start of `text` that can be closed into JSON."""
    for end in range(len(text), 0, -1):
        for closing in ("", "}", '"}'):
            try:
                return json.dumps(json.loads(text[:end] + closing))
            except ValueError:
                continue
    return "{}"


class Salvaging(Streaming):
    def accept(self, message: Json, finish: str | None) -> Json:
        for call in message["tool_calls"]:
            call["function"]["arguments"] = salvage(call["function"]["arguments"])
        return super().accept(message, "tool_calls" if finish == "length" and message["tool_calls"] else finish)


class Sturdy(Agent):
    model_class = Streaming


class Fragile(Sturdy):
    model_class = Salvaging


if __name__ == "__main__":
    main(Fragile, Sturdy)
