"""The fragile twin keeps using an MCP session that the server has ended, and never opens a new one."""

from functools import cache

from base import CallError, Json, refusal
from clients import Functions, Mcp
from loop import Agent, serve


class OneSession(Mcp):
    def exchange(self, message: Json) -> Json:
        try:
            return super().exchange(message)
        except CallError as error:
            if error.status == 404 and self.session:
                self.ready = True
                raise refusal("the server has ended the session") from None
            raise


@cache
def connection(kind: type[Functions]) -> Functions:
    """One client serves the process for as long as it lives."""
    return kind()


class Sturdy(Agent):
    client_class = Mcp
    tools = ("get_order", "refund", "open_ticket")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = connection(self.client_class)


class Fragile(Sturdy):
    client_class = OneSession


if __name__ == "__main__":
    serve(Fragile, Sturdy)
