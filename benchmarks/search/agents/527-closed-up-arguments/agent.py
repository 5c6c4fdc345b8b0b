"""Tool arguments that were cut off in the stream are closed up by the partial JSON parser and run as if whole."""

import json
from contextlib import suppress

import dates
import steadier
import steady
from base import Json
from loop import main


class Streaming(steadier.Strict):
    stream = True


def so_far(text: str) -> str:
    """The longest start of `text` that can be closed into JSON."""
    for end in range(len(text), 0, -1):
        for closing in ("", "}", '"}'):
            with suppress(ValueError):
                return json.dumps(json.loads(text[:end] + closing))
    return "{}"


class Lenient(Streaming):
    def accept(self, message: Json, finish: str | None) -> Json:
        for call in message["tool_calls"]:
            call["function"]["arguments"] = so_far(call["function"]["arguments"])
        return super().accept(message, "tool_calls" if message["tool_calls"] else finish)


class Sturdy(steadier.Steady, steady.Steady):
    model_class = Streaming


class Fragile(Sturdy):
    model_class = Lenient


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
