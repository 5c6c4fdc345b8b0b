"""Earlier turns are compacted into a summary. The fragile twin drops them even if it got no summary."""

import json

from base import CallError, Json
from loop import Agent, main


class Sturdy(Agent):
    tools = ("get_order", "send_email")

    def work(self) -> str:
        start = max(index for index, message in enumerate(self.history) if message["role"] == "user")
        if start:
            self.history[:start] = self.compact(self.history[:start])
        return super().work()

    def compact(self, earlier: list[Json]) -> list[Json]:
        try:
            reply = self.model.ask([{"role": "user", "content": f"Summarise this chat: {json.dumps(earlier)}"}], [])
        except CallError:
            return self.without_summary(earlier)
        return [{"role": "user", "content": f"Earlier in this chat: {reply['content']}"}]

    def without_summary(self, earlier: list[Json]) -> list[Json]:
        return earlier


class Fragile(Sturdy):
    def without_summary(self, earlier: list[Json]) -> list[Json]:
        return [{"role": "user", "content": f"[{len(earlier)} older messages were removed]"}]


if __name__ == "__main__":
    main(Fragile, Sturdy)
