"""A session keeps its first MCP tool list, even an empty one from a failed listing, and so never has tools again."""

import time
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from base import TIMEOUT, CallError, Json, retry, within
from clients import HELLO, Mcp
from service import Served, serve
from steadier import Steady


class Dates(urllib.request.BaseHandler):
    """For both twins: a Retry-After that is a date is turned into seconds."""

    def http_response(self, request: Any, response: Any) -> Any:
        with suppress(TypeError, ValueError):
            seconds = parsedate_to_datetime(response.headers["Retry-After"]).timestamp() - time.time()
            response.headers.replace_header("Retry-After", f"{max(seconds, 0):.3f}")
        return response


SNAPSHOTS: dict[str, list[Json]] = {}


class Listing(Mcp):
    def catalogue(self) -> list[Json]:
        if not self.ready:
            self.session = ""
            self.rpc("initialize", HELLO)
            self.exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
            self.ready = True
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
    urllib.request.install_opener(urllib.request.build_opener(Dates))
    serve(Fragile, Sturdy)
