"""Once a short outage has used up its retries, the agent never contacts that MCP server again until a restart."""

from typing import Any

from base import CallError, Json, refusal
from clients import Functions, Mcp
from service import Served, serve
from steadier import Steady as Folding


class GivingUp(Mcp):
    abandoned = False  # for the whole process
    reachable = True

    def call(self, name: str, arguments: Json, key: str) -> Any:
        if GivingUp.abandoned:
            raise refusal("the shop's server is not connected")
        try:
            return super().call(name, arguments, key)
        except CallError as error:
            if error.transient and not self.reachable:
                GivingUp.abandoned = True
            raise

    def exchange(self, message: Json) -> Json:
        self.reachable = False
        reply = super().exchange(message)
        self.reachable = True
        return reply


class Sturdy(Folding, Served):
    client_class: type[Functions] = Mcp
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    client_class = GivingUp


if __name__ == "__main__":
    serve(Fragile, Sturdy)
