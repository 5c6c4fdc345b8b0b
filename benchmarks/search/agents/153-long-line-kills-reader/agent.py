"""The fragile twin's pipe reader dies unnoticed on a line of over 64 KiB, and no reply is ever read again."""

import queue
from typing import Any

from base import CallError, Json
from careful import Checked
from clients import Functions, StdioMcp
from loop import Agent, serve

LINE_LIMIT = 64 * 1024
POOL: dict[str, Functions] = {}


class Watched(StdioMcp):
    """Reads lines of any length, and gives up a pipe that has gone quiet."""

    def exchange(self, message: Json) -> Json:
        child = self.child
        try:
            return super().exchange(message)
        except CallError:
            if child:
                child.kill()
                child.wait()
            raise


class Limited(StdioMcp):
    def pump(self, output: Any, lines: "queue.Queue[bytes]") -> None:
        while line := output.readline(LINE_LIMIT + 1):
            if len(line) > LINE_LIMIT:
                raise ValueError("the line is longer than the buffer")
            lines.put(line)
        lines.put(b"")


class Sturdy(Agent):
    model_class = Checked
    client_class: type[Functions] = Watched
    tools = ("read_log", "get_order", "refund")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = POOL.setdefault(session, self.client)


class Fragile(Sturdy):
    client_class = Limited


if __name__ == "__main__":
    serve(Fragile, Sturdy)
