"""A streamed event with one unexpected field is dropped whole, so a tool runs with part of its arguments missing."""

import json
import time
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from base import CallError, Json
from loop import main
from service import Served
from steadier import Steady, Strict


class Dates(urllib.request.BaseHandler):
    """For both twins: a Retry-After that is a date is turned into seconds."""

    def http_response(self, request: Any, response: Any) -> Any:
        with suppress(TypeError, ValueError):
            seconds = parsedate_to_datetime(response.headers["Retry-After"]).timestamp() - time.time()
            response.headers.replace_header("Retry-After", f"{max(seconds, 0):.3f}")
        return response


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
    urllib.request.install_opener(urllib.request.build_opener(Dates))
    main(Fragile, Sturdy)
