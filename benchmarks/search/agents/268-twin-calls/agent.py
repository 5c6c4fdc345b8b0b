"""Equal tool calls in one reply are each run, so their write is repeated."""

import steadier
import steady
from base import Json
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("open_ticket",)


class Fragile(Base):
    call_id = ""

    def outcome(self, call: Json) -> str:
        self.call_id = call["id"]
        return super().outcome(call)

    def key(self, name: str, arguments: Json) -> str:
        return super().key(f"{name} {self.call_id}", arguments)


class Sturdy(Base):
    """Equal calls in a reply are run once, and share the result."""

    def run_calls(self, calls: list[Json]) -> None:
        results: dict[tuple[str, str], str] = {}
        for call in calls:
            same = (call["function"]["name"], call["function"]["arguments"])
            if same not in results:
                results[same] = self.outcome(call)
            self.record(call, results[same])


if __name__ == "__main__":
    main(Fragile, Sturdy)
