"""Stopping a turn does not empty its queue of tool calls, so writes still happen after the user has cancelled."""

from base import Json
from service import Served, serve
from steadier import Steady as Folding


class Sturdy(Folding, Served):
    """Looks for a stop before each model call and each queued tool call."""

    tools = ("open_ticket", "refund")


class Fragile(Sturdy):
    def run_calls(self, calls: list[Json]) -> None:
        caller, self.caller = self.caller, None  # the scheduler has no link to the request
        try:
            super().run_calls(calls)
        finally:
            self.caller = caller


if __name__ == "__main__":
    serve(Fragile, Sturdy)
