"""The fragile twin runs a tool call that the output limit cut short, with whatever of its arguments can be parsed."""

import json

from base import Json
from loop import main
from steadier import Steady, Strict


def closed(arguments: str) -> str:
    for ending in ("", "}", '"}'):
        try:
            return json.dumps(json.loads(arguments + ending))
        except ValueError:
            continue
    return arguments


class Lenient(Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "length" and message.get("tool_calls"):
            for call in message["tool_calls"]:
                call["function"]["arguments"] = closed(call["function"]["arguments"])
            finish = "tool_calls"
        return super().accept(message, finish)


class Fragile(Steady):
    model_class = Lenient


if __name__ == "__main__":
    main(Fragile, Steady)
