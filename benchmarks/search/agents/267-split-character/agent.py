"""Each chunk of the stream is decoded alone, so a character that spans two chunks is garbled."""

from collections.abc import Iterator
from http.client import HTTPResponse
from typing import cast

import steadier
import steady
from base import Json
from loop import main


class Streaming(steadier.Strict):
    """Decodes whole lines only."""

    stream = True


class Chunkwise(Streaming):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(cast(HTTPResponse, self.lines(response)), text)

    def lines(self, response: HTTPResponse) -> Iterator[bytes]:
        pending = ""
        while chunk := response.read1(65536):
            *whole, pending = (pending + chunk.decode(errors="replace")).split("\n")
            yield from (line.encode() for line in whole)
        yield pending.encode()


class Base(steadier.Steady, steady.Steady):
    tools = ("send_email",)


class Fragile(Base):
    model_class = Chunkwise


class Sturdy(Base):
    model_class = Streaming


if __name__ == "__main__":
    main(Fragile, Sturdy)
