"""The fragile twin's MCP client closes at the first failed exchange, and the conversation never gets another."""

from typing import Any, ClassVar

from base import CallError, Json, refusal
from careful import Checked
from clients import Mcp
from loop import Agent, serve


class Reopening(Mcp):
    def exchange(self, message: Json) -> Json:
        try:
            return super().exchange(message)
        except (CallError, OSError):
            self.close()
            raise

    def close(self) -> None:
        self.ready = False


class OpenedOnce(Reopening):
    closed = False

    def close(self) -> None:
        self.closed = True

    def send(self, name: str, arguments: Json) -> Any:
        if self.closed:
            raise refusal("there is no connection to the shop")
        return super().send(name, arguments)


class Sturdy(Agent):
    model_class = Checked
    client_class = Reopening
    tools = ("get_order", "refund", "open_ticket")
    clients: ClassVar[dict[str, Any]] = {}  # one for each conversation

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = self.clients.setdefault(session, self.client)


class Fragile(Sturdy):
    client_class = OpenedOnce


if __name__ == "__main__":
    serve(Fragile, Sturdy)
