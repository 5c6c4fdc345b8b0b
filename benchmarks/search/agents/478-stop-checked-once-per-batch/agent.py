"""A stop is looked for only before a batch of tool calls, so the batch's later writes go ahead after the user stops."""

import steadier
from base import CallError, Json
from service import Served, serve


class Sturdy(steadier.Steady, Served):
    tools = ("refund", "open_ticket", "send_email")


class Fragile(Sturdy):
    def run_calls(self, calls: list[Json]) -> None:
        caller = self.caller
        try:
            self.checkpoint()
            self.caller = None
        except CallError:
            pass  # already stopped, so each call is turned down
        try:
            super().run_calls(calls)
        finally:
            self.caller = caller


if __name__ == "__main__":
    serve(Fragile, Sturdy)
