"""The fragile twin skips stream events that it cannot read, and runs the tool call that the rest add up to."""

import json
from collections.abc import Iterable, Iterator
from http.client import HTTPResponse
from typing import cast

from base import Json
from careful import Checked
from loop import Agent, main


class Streaming(Checked):
    stream = True


class Skipping(Streaming):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(cast(HTTPResponse, self.readable(response)), text)

    def readable(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        for line in lines:
            if not line.startswith(b"data: "):
                continue
            if line[6:].strip() != b"[DONE]":
                try:
                    json.loads(line[6:])
                except ValueError:
                    continue
            yield line


class Sturdy(Agent):
    model_class = Streaming
    tools = ("send_email",)


class Fragile(Sturdy):
    model_class = Skipping


if __name__ == "__main__":
    main(Fragile, Sturdy)
