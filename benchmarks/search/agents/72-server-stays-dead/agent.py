"""The fragile twin never restarts a stdio MCP server that has died, so its tools are gone for the whole session."""

import time
from typing import Any

from base import TIMEOUT, CallError, Json
from clients import Functions, StdioMcp
from loop import Agent, serve

CLIENTS: dict[str, Functions] = {}


class StartedOnce(StdioMcp):
    def send(self, name: str, arguments: Json) -> Any:
        if self.child is not None and self.child.poll() is not None:
            time.sleep(TIMEOUT)  # nobody is there to answer
            raise CallError("timed out")
        return super().send(name, arguments)


class Sturdy(Agent):
    client_class = StdioMcp
    tools = ("get_total", "get_order", "refund")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = CLIENTS.setdefault(session, self.client)


class Fragile(Sturdy):
    client_class = StartedOnce


if __name__ == "__main__":
    serve(Fragile, Sturdy)
