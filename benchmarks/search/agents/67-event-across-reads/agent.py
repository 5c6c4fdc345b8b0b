"""The fragile twin parses each network read of a stream alone, and silently drops an event that spans two."""

import json
from collections.abc import Iterator
from http.client import HTTPResponse
from typing import cast

from base import Json
from llm import Model
from loop import main
from tidy import Careful


class Streamed(Model):
    stream = True


class PerRead(Streamed):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(cast(HTTPResponse, self.events(response)), text)

    def events(self, response: HTTPResponse) -> Iterator[bytes]:
        while data := response.read1(65536):
            for line in data.splitlines():
                if line.startswith(b"data:"):
                    try:
                        json.loads(line[5:])
                    except ValueError:
                        if line[5:].strip() != b"[DONE]":
                            continue
                    yield line


class Sturdy(Careful):
    model_class = Streamed


class Fragile(Sturdy):
    model_class = PerRead


if __name__ == "__main__":
    main(Fragile, Sturdy)
