"""One failed listing of an MCP server's tools, as after its restart, takes all of them from the agent for good."""

import threading

import steadier
from base import TIMEOUT, CallError, Json, retry, within
from clients import Mcp
from service import Served, serve


class Catalogue(Mcp):
    """One connection serves every turn. A listing that fails is tried anew, and the last good one stands in."""

    def __init__(self) -> None:
        super().__init__()
        self.known: set[str] = set()
        self.lock = threading.Lock()

    def fetch(self) -> set[str]:
        self.open_session()
        names = {tool["name"] for tool in self.rpc("tools/list", {})["tools"]}
        if not names:
            raise CallError("the server listed no tools")
        return names

    def offered(self) -> set[str]:
        with self.lock:
            try:
                self.known = retry(lambda: within(2 * TIMEOUT, self.fetch))
            except CallError:
                self.ready = False
                if not self.known:
                    raise
            return self.known


class Dropping(Catalogue):
    dropped = False

    def offered(self) -> set[str]:
        with self.lock:
            if not self.dropped:
                try:
                    return within(2 * TIMEOUT, self.fetch)
                except CallError:
                    self.dropped = True
            return set()


class Sturdy(steadier.Steady, Served):
    tools = ("get_order", "refund", "open_ticket")
    connection: Catalogue = Catalogue()

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = self.connection
        self.offered: set[str] = set()

    def work(self) -> str:
        self.offered = self.connection.offered()
        return super().work()

    def specs(self) -> list[Json]:
        return [spec for spec in super().specs() if spec["name"] in self.offered]


class Fragile(Sturdy):
    connection = Dropping()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
