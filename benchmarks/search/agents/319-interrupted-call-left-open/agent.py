"""An interrupted tool call stays in the history with no result, so the provider rejects every later message."""

from base import Json
from guard import Guarded
from service import Served, serve


class Sturdy(Served):
    model_class = Guarded
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def begin(self, text: str) -> None:
        self.add({"role": "user", "content": text})

    def run_calls(self, calls: list[Json]) -> None:
        for call in calls:
            text = self.outcome(call)
            self.checkpoint()
            self.record(call, text)


if __name__ == "__main__":
    serve(Fragile, Sturdy)
