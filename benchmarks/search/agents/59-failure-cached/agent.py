"""The fragile twin caches a look-up's failure like any result, and replays it for an hour after the tool recovers."""

import json
import time

import shop
from base import CallError, Json
from clients import Functions
from loop import Agent, main

LIFETIME = 3600.0


class Sturdy(Agent):
    client_class = Functions
    tools = ("get_order", "refund")

    def outcome(self, call: Json) -> str:
        try:
            name, arguments = self.parse(call)
        except CallError:
            return super().outcome(call)
        if name in shop.WRITES:
            return super().outcome(call)
        entry = self.file.with_name(f"{self.key(name, arguments)}.cached")
        if entry.exists() and time.time() - entry.stat().st_mtime < LIFETIME:
            return entry.read_text()
        text = super().outcome(call)
        if self.worth_keeping(text):
            draft = entry.with_suffix(".draft")
            draft.write_text(text)
            draft.replace(entry)
        return text

    def worth_keeping(self, text: str) -> bool:
        return "error" not in json.loads(text)


class Fragile(Sturdy):
    def worth_keeping(self, text: str) -> bool:
        return True


if __name__ == "__main__":
    main(Fragile, Sturdy)
