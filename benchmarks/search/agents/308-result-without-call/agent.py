"""A call cut off in the stream gets a stored result but is not stored itself, so all later requests are rejected."""

import json
from collections.abc import Iterator
from typing import Any

import service
import steadier
from base import CallError, Json
from loop import failure


class Streamed(steadier.Strict):
    stream = True


class Tracking(Streamed):
    """Notes which calls a reply has begun. Such a reply is not asked for twice."""

    begun: list[str]

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        self.begun = []
        try:
            return super().attempt(messages, tools)
        except CallError as error:
            error.transient = error.transient and not self.begun
            raise

    def collect(self, response: Any, text: list[str]) -> tuple[Json, str | None]:
        lines: Any = self.watch(response, self.begun)
        return super().collect(lines, text)

    def watch(self, response: Any, begun: list[str]) -> Iterator[bytes]:
        for line in response:
            if line.startswith(b"data:") and b'"tool_calls"' in line:
                for choice in json.loads(line[5:]).get("choices", []):
                    begun.extend(call["id"] for call in choice["delta"].get("tool_calls") or [] if call.get("id"))
            yield line

    def accept(self, message: Json, finish: str | None) -> Json:
        if finish in ("stop", "tool_calls"):
            self.begun = []
        return super().accept(message, finish)


class Sturdy(steadier.Steady, service.Served):
    """Nothing of an unfinished reply is kept."""

    model_class = Streamed
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    model_class = Tracking
    model: Tracking

    def ask(self) -> Json:
        self.model.begun = []
        try:
            return super().ask()
        except CallError:
            for name in self.model.begun:
                self.record({"id": name}, failure(CallError("the call was cut off", refused=True)))
            raise


if __name__ == "__main__":
    service.serve(Fragile, Sturdy)
