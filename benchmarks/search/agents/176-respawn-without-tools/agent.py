"""The fragile twin drops an MCP server's tools when it exits, and does not register them again after a respawn."""

import os
import queue
import subprocess
import threading
from typing import Any

from base import TIMEOUT, CallError, Json, retry, within
from careful import Checked
from clients import HELLO, StdioMcp
from loop import Agent, serve

one_at_a_time = threading.Lock()  # all sessions share the server's pipes


class Supervised(StdioMcp):
    timeout = 4 * TIMEOUT
    registered: frozenset[str] = frozenset()

    def connect(self) -> None:
        if self.child is None or self.child.poll() is not None:
            self.registered, self.ready = frozenset(), False
            self.child = subprocess.Popen([os.environ["SHOP"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.lines = queue.Queue()
            threading.Thread(target=self.pump, args=(self.child.stdout, self.lines), daemon=True).start()
        if not self.ready:
            self.rpc("initialize", HELLO)
            self.exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
            self.register()
            self.ready = True

    def register(self) -> None:
        names = frozenset(tool["name"] for tool in self.rpc("tools/list", {})["tools"])
        if not names.issuperset(Agent.tools):
            raise CallError("the server's list of tools is incomplete")
        self.registered = names

    def send(self, name: str, arguments: Json) -> Any:
        self.connect()
        return self.unpack(self.rpc("tools/call", {"name": name, "arguments": arguments}))


class RegisteredOnce(Supervised):
    discovered = False

    def register(self) -> None:
        if not self.discovered:
            super().register()
            self.discovered = True


class Sturdy(Agent):
    model_class = Checked
    server = Supervised()

    def respond(self, text: str) -> str:
        self.client = self.server
        with one_at_a_time:
            return super().respond(text)

    def specs(self) -> list[Json]:
        retry(lambda: within(self.server.timeout, self.server.connect))
        return [spec for spec in super().specs() if spec["name"] in self.server.registered]


class Fragile(Sturdy):
    server = RegisteredOnce()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
