"""The fragile twin shakes hands with its MCP server once, and keeps using that session after the server forgets it."""

from typing import Any

from base import CallError, Json
from clients import Mcp
from service import Served, serve


class Renewing(Mcp):
    def send(self, name: str, arguments: Json) -> Any:
        try:
            return super().send(name, arguments)
        except CallError as error:
            if error.status in (400, 404) or any(word in str(error).lower() for word in ("initialized", "session")):
                self.ready, error.transient = False, True
            raise


class Once(Mcp):
    greeted = False

    def send(self, name: str, arguments: Json) -> Any:
        self.ready = self.greeted
        return super().send(name, arguments)

    def rpc(self, method: str, params: Json) -> Json:
        self.greeted = self.greeted or method == "tools/call"
        return super().rpc(method, params)


class Sturdy(Served):
    """One connection to the shop serves every turn."""

    connection: Mcp = Renewing()
    tools = ("get_order", "refund", "open_ticket")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = self.connection


class Fragile(Sturdy):
    connection = Once()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
