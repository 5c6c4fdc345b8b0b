"""The fragile twin's MCP reader ends quietly when the server exits, so the call that is waiting never returns."""

import json
import os
import queue
import select
import time
from typing import Any

from base import TIMEOUT, CallError, Json
from clients import StdioMcp
from loop import main
from steady import Steady

TICK = b"\n"


class Piped(StdioMcp):
    """The reader wakes the caller for each line, and a few times a second so that it can look at the clock."""

    timeout = None

    def pump(self, output: Any, lines: "queue.Queue[bytes]") -> None:
        rest = b""
        while True:
            if select.select([output], [], [], 0.1)[0]:
                if not (chunk := os.read(output.fileno(), 65536)):
                    break
                *whole, rest = (rest + chunk).split(b"\n")
                for line in filter(None, whole):
                    lines.put(line)
            lines.put(TICK)
        self.closed(lines)

    def closed(self, lines: "queue.Queue[bytes]") -> None:
        lines.put(b"")

    def exchange(self, message: Json) -> Json:
        assert self.child and self.child.stdin
        self.child.stdin.write(json.dumps(message).encode() + b"\n")
        self.child.stdin.flush()
        deadline = time.monotonic() + 2 * TIMEOUT
        while "id" in message:
            if not (line := self.lines.get()):
                self.child.kill()
                self.child.wait()
                raise CallError("the server exited")
            try:
                reply = json.loads(line)
            except ValueError:
                reply = None
            if isinstance(reply, dict) and self.answers(reply, message):
                return reply
            if time.monotonic() > deadline:
                raise CallError("timed out")
        return {}


class Quiet(Piped):
    def closed(self, lines: "queue.Queue[bytes]") -> None:
        pass


class Sturdy(Steady):
    client_class = Piped


class Fragile(Sturdy):
    client_class = Quiet


if __name__ == "__main__":
    main(Fragile, Sturdy)
