"""Once the MCP server has ended its session, the agent keeps sending the old id, so every later tool call fails."""

import steadier
from base import CallError, Json
from clients import Mcp
from service import Served, serve


class OneHandshake(Mcp):
    def exchange(self, message: Json) -> Json:
        ready = self.ready
        try:
            return super().exchange(message)
        except CallError:
            self.ready = ready
            raise


class Sturdy(steadier.Steady, Served):
    tools = ("get_order", "refund", "open_ticket")
    connection: Mcp = Mcp()  # one for the life of the service

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = self.connection


class Fragile(Sturdy):
    connection = OneHandshake()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
