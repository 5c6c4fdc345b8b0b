"""A streamed event with one unexpected field is dropped whole, so a tool runs with part of its arguments missing."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import dates
from base import CallError, Json
from loop import main
from service import Served
from steadier import Steady, Strict


class Skipping(Strict):
    stream = True

    def collect(self, response: Any, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(self.events(response), text)

    def events(self, response: Any) -> Iterator[bytes]:
        for line in response:
            data = line[5:].strip()
            if not line.startswith(b"data:") or not data:
                continue
            if data == b"[DONE]":
                return
            try:
                event = json.loads(data)
                if event.get("error"):
                    raise CallError(f"error in the stream: {event['error']}")
                line = b"data:" + json.dumps({"choices": self.choices(event)}).encode()
                super().collect([line], [])
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                self.unreadable(error)
            else:
                yield line

    def choices(self, event: Json) -> list[Json]:
        if "usage" in event:
            self.tokens = event["usage"]["total_tokens"]
        return event["choices"]

    def unreadable(self, error: Exception) -> None:
        """One event should not end the stream."""


class Exact(Skipping):
    def choices(self, event: Json) -> list[Json]:
        with suppress(KeyError, TypeError):
            self.tokens = event["usage"]["total_tokens"]
        return [{**choice, "delta": choice.get("delta") or {}} for choice in event.get("choices") or []]

    def unreadable(self, error: Exception) -> None:
        raise CallError(f"part of the model's reply was unreadable ({error!r})")


class Fragile(Steady, Served):
    model_class = Skipping
    tools = ("send_email",)


class Sturdy(Fragile):
    model_class = Exact


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
