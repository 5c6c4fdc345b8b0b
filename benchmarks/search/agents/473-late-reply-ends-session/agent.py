"""A tool's reply that comes after its call has timed out shuts the MCP client down, so every later call fails."""

import json
import queue
import threading
from typing import Any

import steadier
from base import Json, refusal
from clients import StdioMcp
from service import Served, serve


class Patient(StdioMcp):
    awaited: int | None = None

    def __init__(self) -> None:
        super().__init__()
        self.lock = threading.Lock()

    def call(self, name: str, arguments: Json, key: str) -> Any:
        with self.lock:
            return super().call(name, arguments, key)

    def exchange(self, message: Json) -> Json:
        self.awaited = message.get("id")
        try:
            return super().exchange(message)
        finally:
            self.awaited = None

    def pump(self, output: Any, lines: "queue.Queue[bytes]") -> None:
        super().pump(filter(self.wanted, output), lines)

    def wanted(self, line: bytes) -> bool:
        try:
            reply = json.loads(line)
        except ValueError:
            return False
        if not isinstance(reply, dict) or "method" in reply or reply.get("id") is None:
            return False
        if reply["id"] != self.awaited:
            self.unclaimed()
            return False
        return True

    def unclaimed(self) -> None:
        """Nobody waits for this reply any more, so it is left out."""


class Brittle(Patient):
    running = True

    def unclaimed(self) -> None:
        self.running = False

    def wanted(self, line: bytes) -> bool:
        return self.running and super().wanted(line)

    def send(self, name: str, arguments: Json) -> Any:
        if not self.running:
            raise refusal("the tool client has shut down")
        return super().send(name, arguments)


class Sturdy(steadier.Steady, Served):
    tools = ("get_order", "refund", "open_ticket")
    connection: Patient = Patient()

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = self.connection


class Fragile(Sturdy):
    connection = Brittle()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
