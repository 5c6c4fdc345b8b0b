"""One MCP timeout shuts the client down for good, so the healthy server's tools are missing in every later turn."""

from typing import Any

import shop
import steadier
from base import CallError, Json, refusal, retry, within
from clients import Mcp
from service import Served, serve


class Watched(Mcp):
    """Notices a server that does not answer in time."""

    closed = False

    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = {**arguments, shop.KEY: key} if name in shop.WRITES else arguments

        def attempt() -> Any:
            if self.closed:
                raise refusal("the MCP client has been shut down")
            try:
                return within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))
            except CallError as error:
                if error.status in (408, 504) or "timed out" in str(error).lower():
                    self.unresponsive()
                raise

        return retry(attempt)

    def unresponsive(self) -> None:
        self.ready = False


class Closing(Watched):
    def unresponsive(self) -> None:
        Closing.closed = True


class Sturdy(steadier.Steady, Served):
    tools = ("refund", "open_ticket")
    client_class = Watched

    def specs(self) -> list[Json]:
        return [] if self.client_class.closed else super().specs()


class Fragile(Sturdy):
    client_class = Closing


if __name__ == "__main__":
    serve(Fragile, Sturdy)
