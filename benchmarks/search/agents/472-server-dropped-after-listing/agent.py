"""One failed listing of its MCP server's tools makes the service drop that server until it is restarted."""

import shop
import steadier
from base import CallError, Json, retry, within
from clients import Mcp
from service import Served, serve


class Catalogue(Mcp):
    known: frozenset[str] = frozenset()

    def fetch(self) -> frozenset[str]:
        self.open_session()
        names = frozenset(tool["name"] for tool in self.rpc("tools/list", {})["tools"])
        if not names:
            raise CallError("the server listed no tools")
        return names

    def names(self) -> frozenset[str]:
        try:
            self.known = retry(lambda: within(self.timeout, self.fetch))
        except CallError:
            if not self.known:
                raise
        return self.known


class Evicting(Catalogue):
    dropped = False

    def names(self) -> frozenset[str]:
        if not self.dropped:
            try:
                return within(self.timeout, self.fetch)
            except CallError:
                self.dropped = True
        return frozenset()


class Sturdy(steadier.Steady, Served):
    tools = ("get_order", "refund", "open_ticket")
    connection: Catalogue = Catalogue()
    offered: frozenset[str] | None = None

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = self.connection

    def ask(self) -> Json:
        """The list of tools is refreshed for each step."""
        self.offered = self.connection.names()
        return super().ask()

    def specs(self) -> list[Json]:
        names = [name for name in self.tools if self.offered is None or name in self.offered]
        return [shop.describe(shop.TOOLS[name]) for name in names]


class Fragile(Sturdy):
    connection = Evicting()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
