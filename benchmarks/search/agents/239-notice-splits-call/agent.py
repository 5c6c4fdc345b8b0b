"""A notice about a slow tool is stored between the call and its result, which makes every later request invalid."""

import threading

from base import Json
from service import Served, serve
from steadier import Steady as Folding

SLOW = 1.0


class Sturdy(Folding, Served):
    """Notices wait until each open call has its result."""

    tools = ("get_order", "refund", "open_ticket")

    def run_calls(self, calls: list[Json]) -> None:
        self.held: list[Json] = []
        super().run_calls(calls)
        for notice in self.held:
            self.add(notice)

    def outcome(self, call: Json) -> str:
        notice = {"role": "system", "content": f"The tool {call['function']['name']} was slow to answer."}
        watchdog = threading.Timer(SLOW, self.notify, [notice])
        watchdog.start()
        try:
            return super().outcome(call)
        finally:
            watchdog.cancel()
            watchdog.join()

    def notify(self, notice: Json) -> None:
        self.held.append(notice)


class Fragile(Sturdy):
    def notify(self, notice: Json) -> None:
        self.add(notice)


if __name__ == "__main__":
    serve(Fragile, Sturdy)
