"""Bug: an MCP server's tools are withdrawn when its connection drops, and are not put back when it reconnects."""

from typing import Any

import steadier
from base import CallError, Json
from clients import Mcp
from service import Served, serve

WITHDRAWN: set[str] = set()  # sessions
NOTE = {"role": "system", "content": "The shop's server disconnected, and its tools have been withdrawn."}


class Watched(Mcp):
    dropped = False

    def exchange(self, message: Json) -> Json:
        try:
            return super().exchange(message)
        except Exception as error:
            if not isinstance(error, CallError) or error.status == 404:
                self.dropped, self.ready = True, False
            raise


class Sturdy(steadier.Steady, Served):
    client_class = Watched
    client: Watched
    tools = ("get_order", "refund", "open_ticket")

    def specs(self) -> list[Json]:
        return [] if self.scope in WITHDRAWN else super().specs()

    def transcript(self) -> list[Json]:
        return [NOTE, *super().transcript()] if self.scope in WITHDRAWN else super().transcript()

    def execute(self, name: str, arguments: Json) -> Any:
        try:
            return super().execute(name, arguments)
        finally:
            if self.client.dropped:
                self.client.dropped = False
                self.disconnected()

    def disconnected(self) -> None:
        """The tools stay, since the next call connects anew."""


class Fragile(Sturdy):
    def disconnected(self) -> None:
        WITHDRAWN.add(self.scope)


if __name__ == "__main__":
    serve(Fragile, Sturdy)
