"""The fragile twin's circuit breaker counts a tool's own errors as outages, and shuts out a healthy MCP server."""

import time
from typing import Any

from base import CallError, Json, refusal
from clients import Mcp
from loop import Agent, main

STRIKES = 3
COOLDOWN = 60.0


class Guarded(Mcp):
    strikes, closed_at, answered = 0, 0.0, False

    def call(self, name: str, arguments: Json, key: str) -> Any:
        if time.monotonic() < self.closed_at:
            raise refusal("the shop's server is unreachable; try again in a minute")
        self.answered = False
        try:
            result = super().call(name, arguments, key)
        except CallError:
            self.strikes = self.strikes + 1 if self.is_outage() else 0
            if self.strikes >= STRIKES:
                self.closed_at = time.monotonic() + COOLDOWN
            raise
        self.strikes = 0
        return result

    def exchange(self, message: Json) -> Json:
        reply = super().exchange(message)
        self.answered = self.answered or message["method"] == "tools/call"
        return reply

    def is_outage(self) -> bool:
        return not self.answered


class Touchy(Guarded):
    def is_outage(self) -> bool:
        return True


class Sturdy(Agent):
    client_class = Guarded
    tools = ("get_total", "read_log", "open_ticket")


class Fragile(Sturdy):
    client_class = Touchy


if __name__ == "__main__":
    main(Fragile, Sturdy)
