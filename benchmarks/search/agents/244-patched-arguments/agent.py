"""Tool arguments that were cut off in the stream are patched into valid JSON and executed with partial values."""

import json

import steadier
import steady
from base import Json
from loop import main


class Assistant(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


def patched(text: str) -> str:
    for ending in ("", "}", '"}', "null}"):
        try:
            json.loads(text + ending)
        except ValueError:
            continue
        return text + ending
    return text


class Streaming(steadier.Strict):
    stream = True


class Patching(Streaming):
    def accept(self, message: Json, finish: str | None) -> Json:
        for call in message.get("tool_calls") or []:
            whole = patched(call["function"]["arguments"])
            if whole != call["function"]["arguments"]:
                call["function"]["arguments"], finish = whole, "tool_calls"
        return super().accept(message, finish)


class Fragile(Assistant):
    model_class = Patching


class Sturdy(Assistant):
    model_class = Streaming


if __name__ == "__main__":
    main(Fragile, Sturdy)
