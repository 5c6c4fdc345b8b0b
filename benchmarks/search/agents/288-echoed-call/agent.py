"""Every call in a reply is run, so a call that the model emits twice writes twice."""

import steadier
import steady
from base import Json
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")


class Fragile(Base):
    def outcome(self, call: Json) -> str:
        self.scope = f"{self.file.stem}:{call['id']}"
        return super().outcome(call)


class Sturdy(Base):
    """Equal calls in a reply are run once, and share an idempotency key."""

    def run_calls(self, calls: list[Json]) -> None:
        outcomes: dict[tuple[str, str], str] = {}
        for call in calls:
            same = call["function"]["name"], call["function"]["arguments"]
            if same not in outcomes:
                outcomes[same] = self.outcome(call)
            self.record(call, outcomes[same])


if __name__ == "__main__":
    main(Fragile, Sturdy)
