"""The fragile twin stops reading its MCP server's output for good at the first line that is not JSON."""

import json
import queue
import sys
import threading
from functools import cache
from typing import Any

from base import Json
from clients import StdioMcp
from loop import serve
from tidy import Careful


def is_message(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        print(f"not a message: {line[:80]!r}", file=sys.stderr)
        return False


class Tolerant(StdioMcp):
    def __init__(self) -> None:
        super().__init__()
        self.lock = threading.Lock()

    def call(self, name: str, arguments: Json, key: str) -> Any:
        with self.lock:
            return super().call(name, arguments, key)

    def pump(self, output: Any, lines: "queue.Queue[bytes]") -> None:
        super().pump(filter(is_message, output), lines)


class Strict(Tolerant):
    def pump(self, output: Any, lines: "queue.Queue[bytes]") -> None:
        for line in output:
            if not is_message(line):
                return
            lines.put(line)
        lines.put(b"")


@cache
def connection(kind: type[Tolerant]) -> Tolerant:
    """One server process serves every turn."""
    return kind()


class Sturdy(Careful):
    client_class = Tolerant
    tools = ("get_order", "get_total", "refund")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = connection(self.client_class)


class Fragile(Sturdy):
    client_class = Strict


if __name__ == "__main__":
    serve(Fragile, Sturdy)
