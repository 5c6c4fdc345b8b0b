"""Keep-alive frames reset the only timer on the model's stream, so a stream with no content never ends."""

import json
import time
from collections.abc import Iterator
from http.client import HTTPResponse
from typing import cast

import steadier
import steady
from base import TIMEOUT, CallError, Json, within
from loop import main


class Watched(steadier.Strict):
    """Gives up on a stream that has made no progress for a while."""

    stream = True
    ceiling: float | None = 2 * TIMEOUT

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        return within(self.ceiling, lambda: self.accept(*self.request(messages, tools)))

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(cast(HTTPResponse, self.frames(response)), text)

    def frames(self, response: HTTPResponse) -> Iterator[bytes]:
        latest = time.monotonic()
        for line in response:
            data = line[5:].strip() if line.startswith(b"data:") else b""
            event = json.loads(data) if data and data != b"[DONE]" else {}
            if self.progress(event):
                latest = time.monotonic()
            if time.monotonic() - latest > TIMEOUT:
                raise CallError("the model's stream has stalled")
            if data == b"[DONE]" or "choices" in event or "error" in event:
                yield line

    def progress(self, event: Json) -> bool:
        deltas = [choice["delta"] for choice in event.get("choices", [])]
        return any(delta.get("content") or delta.get("tool_calls") for delta in deltas)


class AnyFrame(Watched):
    ceiling = None

    def progress(self, event: Json) -> bool:
        return True


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")


class Fragile(Base):
    model_class = AnyFrame


class Sturdy(Base):
    model_class = Watched


if __name__ == "__main__":
    main(Fragile, Sturdy)
