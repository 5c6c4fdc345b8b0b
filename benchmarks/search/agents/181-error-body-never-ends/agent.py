"""The fragile twin reads the body of a provider's error reply with no deadline, and hangs if it never ends."""

import json
import urllib.error
import urllib.request
from typing import Any

from base import TIMEOUT, CallError, Json, within
from guard import Guarded
from loop import Agent, main


class Streaming(Guarded):
    """The socket has no timeout of its own, for the sake of streams. Each phase is given a deadline instead."""

    error_deadline: float | None = TIMEOUT

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        response = within(TIMEOUT, lambda: self.connect(messages, tools))
        if isinstance(response, urllib.error.HTTPError):
            raise self.rejection(response)
        return within(TIMEOUT, lambda: self.accept(*self.collect(response, [])))

    def connect(self, messages: list[Json], tools: list[Json]) -> Any:
        offered = [{"type": "function", "function": tool} for tool in tools]
        data = json.dumps({"model": "small", "messages": messages, "tools": offered, "stream": True}).encode()
        request = urllib.request.Request(f"{self.url}/v1/chat/completions", data, {"Content-Type": "application/json"})
        try:
            return urllib.request.urlopen(request, timeout=None)
        except urllib.error.HTTPError as error:
            return error

    def rejection(self, response: urllib.error.HTTPError) -> CallError:
        try:
            detail = within(self.error_deadline, response.read).decode(errors="replace")
        except CallError:
            detail = "no details"
        status, after = response.code, response.headers.get("Retry-After", "")
        return CallError(
            f"HTTP {status}: {detail}",
            transient=status in (408, 429) or status >= 500,
            status=status,
            wait=float(after) if after.replace(".", "", 1).isdigit() else 0,
        )


class Patient(Streaming):
    error_deadline = None


class Sturdy(Agent):
    model_class = Streaming
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    model_class = Patient


if __name__ == "__main__":
    main(Fragile, Sturdy)
