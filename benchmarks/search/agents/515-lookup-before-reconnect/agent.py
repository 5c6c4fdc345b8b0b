"""A lost MCP connection empties the list that calls are looked up in before reconnecting, so no tool works again."""

from typing import Any

from base import CallError, Json, refusal
from clients import HELLO, Mcp
from service import Served, serve
from steadier import Steady


class Link(Mcp):
    """A connection that is kept between turns, with the names of the tools that it offers."""

    def __init__(self) -> None:
        super().__init__()
        self.live: frozenset[str] = frozenset()
        self.advertised: frozenset[str] = frozenset()

    def routes(self) -> frozenset[str]:
        return self.advertised

    def connect(self, name: str) -> None:
        self.session = ""
        self.rpc("initialize", HELLO)
        self.exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
        self.live = frozenset(tool["name"] for tool in self.rpc("tools/list", {})["tools"])
        if name not in self.live:
            raise CallError(f"the server does not offer {name} at present", refused=True)
        self.advertised |= self.live
        self.ready = True

    def send(self, name: str, arguments: Json) -> Any:
        if self.advertised and not self.routes():
            raise refusal(f"no server has a tool {name}")
        if not self.ready or name not in self.live:
            self.connect(name)
        return self.unpack(self.rpc("tools/call", {"name": name, "arguments": arguments}))

    def exchange(self, message: Json) -> Json:
        try:
            return super().exchange(message)
        except Exception as error:
            if not isinstance(error, CallError) or error.status in (404, 502, 503):
                self.ready, self.live = False, frozenset()
            raise


class LiveOnly(Link):
    def routes(self) -> frozenset[str]:
        return self.live


LINKS: dict[str, Link] = {}


class Sturdy(Steady, Served):
    client_class = Link
    tools = ("get_order", "refund", "open_ticket")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = LINKS.setdefault(session, self.client_class())


class Fragile(Sturdy):
    client_class = LiveOnly


if __name__ == "__main__":
    serve(Fragile, Sturdy)
