"""Any MCP error, even the tool's own, is taken for a lost connection and the call is made anew, so writes repeat."""

import uuid
from typing import Any

import steadier
from base import CallError, Json, within
from clients import Mcp, with_key
from loop import main
from service import Served


class Reconnecting(Mcp):
    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)
        try:
            return within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))
        except CallError:
            # The old connection is presumed dead, and its call with it.
            return Mcp().call(name, arguments, uuid.uuid4().hex)


class Sturdy(steadier.Steady, Served):
    tools = ("refund",)
    client_class = Mcp


class Fragile(Sturdy):
    client_class = Reconnecting


if __name__ == "__main__":
    main(Fragile, Sturdy)
