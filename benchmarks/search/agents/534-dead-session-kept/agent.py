"""The MCP client keeps a session id that the server has dropped, so every later call fails, in later turns too."""

import dates
import steadier
from base import Json
from clients import Mcp
from service import Served, serve

CONNECTIONS: dict[str, Mcp] = {}


class OneHandshake(Mcp):
    def exchange(self, message: Json) -> Json:
        ready = self.ready
        try:
            return super().exchange(message)
        finally:
            self.ready = ready


class Sturdy(steadier.Steady, Served):
    client_class: type[Mcp] = Mcp

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = CONNECTIONS.setdefault(session, self.client_class())


class Fragile(Sturdy):
    client_class = OneHandshake


if __name__ == "__main__":
    dates.install()
    serve(Fragile, Sturdy)
