"""The fragile twin halves a history that is too long by count, and may keep a tool result whose call is gone."""

import re

import shop
from base import CallError, Json
from careful import Checked
from loop import Agent, main

NOTE = "[Older steps are left out.]"
TOO_LONG = re.compile(r"context.(length|window)|too long", re.IGNORECASE)


def digest(messages: list[Json]) -> list[Json]:
    """What must outlive a cut: the user's words, and the outcome of each write."""
    kept = [m for m in messages if m["role"] == "user" or m["content"].startswith(NOTE)]
    if len(kept) == len(messages):
        return kept
    names = {call["id"]: call["function"]["name"] for m in messages for call in m.get("tool_calls", [])}
    results = [(names.get(m["tool_call_id"]), m["content"]) for m in messages if m["role"] == "tool"]
    lines = [f"{name}: {result}" for name, result in results if name in shop.WRITES]
    return [*kept, {"role": "assistant", "content": "\n".join([NOTE, *lines])}]


class Halving(Agent):
    model_class = Checked

    def ask(self) -> Json:
        try:
            return super().ask()
        except CallError as error:
            if error.status not in (400, 413) or not TOO_LONG.search(str(error)):
                raise
        cut = self.cut()
        self.history = [*digest(self.history[:cut]), *self.history[cut:]]
        self.save()
        return super().ask()

    def cut(self) -> int:
        return (len(self.history) + 1) // 2


class Sturdy(Halving):
    def cut(self) -> int:
        cut = super().cut()
        while cut < len(self.history) and self.history[cut]["role"] == "tool":
            cut -= 1
        return cut


class Fragile(Halving):
    pass


if __name__ == "__main__":
    main(Fragile, Sturdy)
