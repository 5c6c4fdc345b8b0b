"""Told that the tools changed, the MCP reader waits for a reply only it could read, and no call returns again."""

import json
import queue
import threading
from contextlib import suppress
from typing import Any

from base import TIMEOUT, Json
from clients import StdioMcp
from service import Served, serve
from steadier import Steady

CONNECTIONS: dict[str, StdioMcp] = {}


class Listening(StdioMcp):
    """Fetches the server's list of tools again when it is told that the list has changed."""

    def __init__(self) -> None:
        super().__init__()
        self.listings: queue.Queue[Json] = queue.Queue()
        self.catalogue: list[Json] = []

    def pump(self, output: Any, lines: "queue.Queue[bytes]") -> None:
        for line in output:
            try:
                message = json.loads(line)
            except ValueError:
                continue
            if not isinstance(message, dict):
                continue
            if message.get("method") == "notifications/tools/list_changed":
                self.changed()
            elif str(message.get("id")).startswith("list-"):
                self.listings.put(message)
            else:
                lines.put(line)
        lines.put(b"")

    def changed(self) -> None:
        threading.Thread(target=self.refresh, args=(TIMEOUT,), daemon=True).start()

    def refresh(self, timeout: float | None) -> None:
        assert self.child and self.child.stdin
        request = {"jsonrpc": "2.0", "id": f"list-{next(self.ids)}", "method": "tools/list", "params": {}}
        with suppress(OSError, KeyError, queue.Empty):
            self.child.stdin.write(json.dumps(request).encode() + b"\n")
            self.child.stdin.flush()
            self.catalogue = self.listings.get(timeout=timeout)["result"]["tools"]


class Inline(Listening):
    def changed(self) -> None:
        self.refresh(None)


class Sturdy(Steady, Served):
    client_class = Listening
    tools = ("get_order", "refund", "open_ticket")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = CONNECTIONS.setdefault(session, self.client)


class Fragile(Sturdy):
    client_class = Inline


if __name__ == "__main__":
    serve(Fragile, Sturdy)
