"""A chat service. The fragile twin keeps using an MCP session that the server has forgotten."""

from functools import cache

from base import CallError, Json
from clients import Functions, Mcp
from loop import Agent, serve


class OneHandshake(Mcp):
    def exchange(self, message: Json) -> Json:
        ready = self.ready
        try:
            return super().exchange(message)
        except CallError:
            self.ready = ready
            raise


@cache
def connection(kind: type[Functions]) -> Functions:
    return kind()


class Sturdy(Agent):
    client_class = Mcp
    tools = ("send_email", "open_ticket")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = connection(self.client_class)


class Fragile(Sturdy):
    client_class = OneHandshake


if __name__ == "__main__":
    serve(Fragile, Sturdy)
