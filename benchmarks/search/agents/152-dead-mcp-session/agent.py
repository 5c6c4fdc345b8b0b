"""The fragile twin keeps its pooled MCP session after the server has ended it, so no later call can work."""

from base import Json
from careful import Checked
from clients import Functions, Mcp
from loop import Agent, serve

POOL: dict[str, Functions] = {}


class OpenedOnce(Mcp):
    def exchange(self, message: Json) -> Json:
        ready = self.ready
        try:
            return super().exchange(message)
        finally:
            self.ready = ready


class Sturdy(Agent):
    model_class = Checked
    client_class = Mcp
    tools = ("get_order", "refund", "open_ticket")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = POOL.setdefault(session, self.client)


class Fragile(Sturdy):
    client_class = OpenedOnce


if __name__ == "__main__":
    serve(Fragile, Sturdy)
