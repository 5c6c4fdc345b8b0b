"""The fragile twin swaps its older turns for a stock notice when the call that should summarize them fails."""

import json
import re

from base import CallError, Json
from careful import Checked
from loop import Agent, main

OLDER_MESSAGES = 4


def figures(text: str) -> set[str]:
    return set(re.findall(r"\d+\.\d\d|\b[A-Z]\d+\b", text))


class Sturdy(Agent):
    model_class = Checked
    tried = False

    def ask(self) -> Json:
        start = max(place for place, message in enumerate(self.history) if message["role"] == "user")
        if start >= OLDER_MESSAGES and not self.tried:
            self.tried = True
            self.history[:start] = self.compact(self.history[:start])
            self.save()
        return super().ask()

    def compact(self, older: list[Json]) -> list[Json]:
        try:
            return [{"role": "user", "content": f"Earlier in this conversation: {self.summarize(older)}"}]
        except CallError:
            return self.without_summary(older)

    def summarize(self, older: list[Json]) -> str:
        source = json.dumps(older)
        request = {"role": "user", "content": f"Condense these messages. Keep every figure.\n{source}"}
        reply = self.model.ask([request], [])
        given = figures(" ".join(message["content"] for message in older if message["role"] == "user"))
        if "tool_calls" in reply or not given <= figures(reply["content"]) <= figures(source):
            raise CallError("the summary does not match the conversation")
        return reply["content"]

    def without_summary(self, older: list[Json]) -> list[Json]:
        return older


class Fragile(Sturdy):
    def without_summary(self, older: list[Json]) -> list[Json]:
        return [{"role": "user", "content": "Earlier in this conversation: (no notes)"}]


if __name__ == "__main__":
    main(Fragile, Sturdy)
