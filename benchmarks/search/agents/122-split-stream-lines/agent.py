"""The fragile twin parses each network read of the model's stream alone, and drops an event that spans two reads."""

import io
import json
from http.client import HTTPResponse
from typing import cast

from base import Json
from careful import Checked
from loop import Agent, main


class Streaming(Checked):
    stream = True


class ReadByRead(Streaming):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        reads = iter(lambda: response.read1(8 * io.DEFAULT_BUFFER_SIZE), b"")
        lines = (line for read in reads for line in read.split(b"\n") if self.readable(line))
        return super().collect(cast(HTTPResponse, lines), text)

    def readable(self, line: bytes) -> bool:
        try:
            return line[5:].strip() == b"[DONE]" or isinstance(json.loads(line[5:]), dict)
        except ValueError:
            return False


class Sturdy(Agent):
    model_class = Streaming
    tools = ("send_email",)


class Fragile(Sturdy):
    model_class = ReadByRead


if __name__ == "__main__":
    main(Fragile, Sturdy)
