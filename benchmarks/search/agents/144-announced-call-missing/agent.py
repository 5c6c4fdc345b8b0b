"""The fragile twin ends its turn on the narration when a reply stops for tool calls but none could be read."""

import json
from http.client import HTTPResponse
from typing import cast

from base import Json
from careful import Checked
from loop import Agent, main


def readable(line: bytes) -> bool:
    if line.startswith(b"data:") and line[5:].strip() != b"[DONE]":
        try:
            json.loads(line[5:])
        except ValueError:
            return False
    return True


class Streaming(Checked):
    stream = True


class Lenient(Streaming):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        message, finish = super().collect(cast(HTTPResponse, filter(readable, response)), text)
        return message, "stop" if finish == "tool_calls" and not message["tool_calls"] else finish


class Sturdy(Agent):
    model_class = Streaming


class Fragile(Sturdy):
    model_class = Lenient


if __name__ == "__main__":
    main(Fragile, Sturdy)
