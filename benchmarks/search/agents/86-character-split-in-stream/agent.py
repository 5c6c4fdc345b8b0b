"""The fragile twin decodes each network chunk of a stream alone, which garbles a character split between two."""

import codecs
from collections.abc import Iterator
from http.client import HTTPResponse
from typing import cast

from base import Json
from careful import Checked
from loop import Agent, main


class Streamed(Checked):
    stream = True

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(cast(HTTPResponse, self.lines(response)), text)

    def lines(self, response: HTTPResponse) -> Iterator[bytes]:
        pending = ""
        for text in self.decode(iter(lambda: response.read1(65536), b"")):
            *whole, pending = (pending + text).split("\n")
            yield from (line.encode() for line in whole)
        yield pending.encode()

    def decode(self, chunks: Iterator[bytes]) -> Iterator[str]:
        return codecs.iterdecode(chunks, "utf-8")


class Lossy(Streamed):
    def decode(self, chunks: Iterator[bytes]) -> Iterator[str]:
        return (chunk.decode(errors="replace") for chunk in chunks)


class Sturdy(Agent):
    model_class = Streamed
    tools = ("send_email",)


class Fragile(Sturdy):
    model_class = Lossy


if __name__ == "__main__":
    main(Fragile, Sturdy)
