"""After the MCP server restarts, the agent keeps its dead session, so tools fail for every later message."""

from base import Json
from clients import Mcp
from service import Served, serve
from steadier import Steady as Folding


class ConnectsOnce(Mcp):
    def exchange(self, message: Json) -> Json:
        connected = self.ready
        try:
            return super().exchange(message)
        finally:
            self.ready = connected


class Desk(Folding, Served):
    tools = ("get_order", "refund", "open_ticket")
    connection: Mcp  # one for the life of the service

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = self.connection


class Fragile(Desk):
    connection = ConnectsOnce()


class Sturdy(Desk):
    connection = Mcp()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
