"""The fragile twin skips an error event in the model's stream, and takes the text so far for a finished reply."""

import json
from http.client import HTTPResponse
from typing import cast

from base import Json
from careful import Checked
from loop import Agent, main


class Streaming(Checked):
    stream = True


class ChoicesOnly(Streaming):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        message, finish = super().collect(cast(HTTPResponse, filter(self.wanted, response)), text)
        return message, finish or "stop"

    def wanted(self, line: bytes) -> bool:
        if not line.startswith(b"data:"):
            return False
        return line[5:].strip() == b"[DONE]" or bool(json.loads(line[5:]).get("choices"))


class Sturdy(Agent):
    model_class = Streaming
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    model_class = ChoicesOnly


if __name__ == "__main__":
    main(Fragile, Sturdy)
