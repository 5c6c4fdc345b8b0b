"""Arguments from a broken stream are joined to the retry's; history is trimmed at that call, so the model loops."""

import json
from collections.abc import Iterator
from typing import Any

import loop
import service
import steadier
from base import Json


def whole(message: Json) -> bool:
    try:
        for call in message.get("tool_calls", []):
            json.loads(call["function"]["arguments"])
    except ValueError:
        return False
    return True


class Streamed(steadier.Strict):
    stream = True


class Buffered(Streamed):
    """Gathers the first call's arguments in a buffer that lasts for the whole step."""

    pieces: list[str]

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        self.pieces = []
        reply = super().ask(messages, tools)
        if "tool_calls" in reply:
            reply["tool_calls"][0]["function"]["arguments"] = "".join(self.pieces)
        return reply

    def collect(self, response: Any, text: list[str]) -> tuple[Json, str | None]:
        lines: Any = self.watch(response, self.pieces)
        return super().collect(lines, text)

    def watch(self, response: Any, pieces: list[str]) -> Iterator[bytes]:
        for line in response:
            if line.startswith(b"data:") and b'"tool_calls"' in line:
                for choice in json.loads(line[5:]).get("choices", []):
                    first = (call for call in choice["delta"].get("tool_calls") or [] if not call.get("index"))
                    pieces.extend(call.get("function", {}).get("arguments") or "" for call in first)
            yield line


class Sturdy(steadier.Steady, service.Served):
    model_class = Streamed
    tools = ("get_order", "refund", "open_ticket")

    def transcript(self) -> list[Json]:
        """The model's steps are sent only as far as they are well formed."""
        end = next((index for index, message in enumerate(self.history) if not whole(message)), len(self.history))
        return self.history[:end] + [message for message in self.history[end:] if message["role"] == "user"]


class Fragile(Sturdy):
    model_class = Buffered


if __name__ == "__main__":
    loop.main(Fragile, Sturdy)
