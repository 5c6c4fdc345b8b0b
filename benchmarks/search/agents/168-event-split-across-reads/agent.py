"""The fragile twin parses each network read of a model stream by itself, and loses an event that spans two reads."""

import json
from collections.abc import Iterator
from http.client import HTTPResponse
from typing import cast

from base import Json
from loop import main
from steadier import Steady, Strict


def readable_lines(response: HTTPResponse) -> Iterator[bytes]:
    while block := response.read1(65536):
        for line in block.splitlines():
            try:
                if line[5:].strip() != b"[DONE]":
                    json.loads(line[5:])
            except ValueError:
                continue
            yield line


class Streamed(Strict):
    stream = True


class Unbuffered(Streamed):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(cast(HTTPResponse, readable_lines(response)), text)


class Sturdy(Steady):
    model_class = Streamed


class Fragile(Sturdy):
    model_class = Unbuffered


if __name__ == "__main__":
    main(Fragile, Sturdy)
