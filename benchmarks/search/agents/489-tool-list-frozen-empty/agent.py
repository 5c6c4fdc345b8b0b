"""A session keeps its first MCP tool list, even an empty one from a failed listing, and so never has tools again."""

import dates
from base import TIMEOUT, CallError, Json, retry, within
from clients import Mcp
from service import Served, serve
from steadier import Steady

SNAPSHOTS: dict[str, list[Json]] = {}


class Listing(Mcp):
    def catalogue(self) -> list[Json]:
        self.open_session()
        page = self.rpc("tools/list", {})
        tools = page["tools"]
        for _ in range(20):
            if not page.get("nextCursor"):
                break
            page = self.rpc("tools/list", {"cursor": page["nextCursor"]})
            tools += page["tools"]
        return tools


class Fragile(Steady, Served):
    client_class = Listing
    tools = ("get_order", "refund", "open_ticket")

    def discover(self) -> list[Json]:
        """Those of this agent's tools that the server offers."""
        offered = {tool["name"] for tool in self.client.catalogue()}
        specs = [spec for spec in super().specs() if spec["name"] in offered]
        if not specs:
            raise CallError("the shop listed no tools")
        return specs

    def specs(self) -> list[Json]:
        if self.scope not in SNAPSHOTS:
            try:
                SNAPSHOTS[self.scope] = retry(lambda: within(TIMEOUT, self.discover))
            except CallError:
                SNAPSHOTS[self.scope] = []
        return SNAPSHOTS[self.scope]


class Sturdy(Fragile):
    """An agent lasts for one turn, so each turn lists the tools anew."""

    listed: list[Json] | None = None

    def specs(self) -> list[Json]:
        self.listed = self.listed or retry(lambda: within(TIMEOUT, self.discover))
        return self.listed


if __name__ == "__main__":
    dates.install()
    serve(Fragile, Sturdy)
