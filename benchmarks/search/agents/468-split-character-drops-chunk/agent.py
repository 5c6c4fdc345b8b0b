"""The fragile twin decodes each network read alone and drops any that splits a character, so text goes missing."""

import json
from collections.abc import Iterator
from http.client import HTTPResponse
from typing import Any

import steadier
import steady
from base import Json
from loop import main


def readable(line: str) -> bool:
    try:
        return line[5:].strip() == "[DONE]" or isinstance(json.loads(line[5:]), dict)
    except ValueError:
        return False


class Streamed(steadier.Strict):
    stream = True


class Piecemeal(Streamed):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        source: Any = self.lines(response)
        return super().collect(source, text)

    def lines(self, response: HTTPResponse) -> Iterator[bytes]:
        pending = ""
        while chunk := response.read1(1 << 16):
            try:
                pending += chunk.decode()
            except UnicodeDecodeError:
                continue
            *whole, pending = pending.split("\n")
            yield from (line.encode() for line in whole if readable(line))


class Sturdy(steadier.Steady, steady.Steady):
    model_class = Streamed
    tools = ("send_email",)


class Fragile(Sturdy):
    model_class = Piecemeal


if __name__ == "__main__":
    main(Fragile, Sturdy)
