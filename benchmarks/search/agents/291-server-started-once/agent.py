"""Once its MCP server's process has exited, the agent never reconnects, so the session has no tools from then on."""

from typing import Any

from base import Json, refusal
from clients import StdioMcp
from service import Served, serve
from steadier import Steady

CONNECTIONS: dict[str, StdioMcp] = {}


class StartedOnce(StdioMcp):
    def send(self, name: str, arguments: Json) -> Any:
        if self.child is not None and self.child.poll() is not None:
            raise refusal("the shop server is not connected")
        return super().send(name, arguments)


class Sturdy(Steady, Served):
    client_class = StdioMcp
    tools = ("get_order", "refund", "open_ticket")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = CONNECTIONS.setdefault(session, self.client)


class Fragile(Sturdy):
    client_class = StartedOnce


if __name__ == "__main__":
    serve(Fragile, Sturdy)
