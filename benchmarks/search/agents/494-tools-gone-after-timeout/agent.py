"""One MCP timeout shuts the client down for good, so the healthy server's tools are missing in every later turn."""

from typing import Any

import steadier
from base import CallError, Json, refusal, retry, within
from clients import Mcp, with_key
from service import Served, serve


class Watched(Mcp):
    """Notices a server that does not answer in time."""

    closed = False

    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)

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
