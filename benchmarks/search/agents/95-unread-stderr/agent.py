"""The fragile twin never reads its MCP server's stderr pipe, so a server that logs enough is blocked for good."""

import os
import queue
import subprocess
import threading
from collections import deque
from typing import Any

from base import Json
from careful import Checked
from clients import Mcp, StdioMcp
from loop import Agent, serve

CLIENTS: dict[str, Any] = {}  # a session keeps its server between turns


class Capturing(StdioMcp):
    """Keeps the server's log out of the agent's own output."""

    def send(self, name: str, arguments: Json) -> Any:
        if self.child is None or self.child.poll() is not None:
            pipe = subprocess.PIPE
            self.child = subprocess.Popen([os.environ["SHOP"]], stdin=pipe, stdout=pipe, stderr=pipe)
            self.lines, self.ready = queue.Queue(), False
            threading.Thread(target=self.pump, args=(self.child.stdout, self.lines), daemon=True).start()
            self.capture(self.child.stderr)
        return Mcp.send(self, name, arguments)

    def capture(self, stream: Any) -> None:
        self.log: Any = deque(maxlen=8)
        chunks = iter(lambda: os.read(stream.fileno(), 4096), b"")
        threading.Thread(target=self.log.extend, args=(chunks,), daemon=True).start()


class Unread(Capturing):
    def capture(self, stream: Any) -> None:
        self.log = stream


class Sturdy(Agent):
    model_class = Checked
    client_class = Capturing

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = CLIENTS.setdefault(session, self.client)


class Fragile(Sturdy):
    client_class = Unread


if __name__ == "__main__":
    serve(Fragile, Sturdy)
