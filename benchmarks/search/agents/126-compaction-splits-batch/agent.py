"""The fragile twin compacts a full context at a fixed place, even inside a batch of tool calls, and saves that."""

import re

from base import CallError, Json
from careful import Checked
from loop import Agent, main

KEEP = 3
HEADING = "Earlier messages were removed to save room. The tools had reported:"


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_total", "get_order", "refund", "send_email")

    def ask(self) -> Json:
        try:
            return super().ask()
        except CallError as error:
            if error.status not in (400, 413) or not re.search("context|too long|too large", str(error), re.I):
                raise
        self.compact()
        return super().ask()

    def boundary(self) -> int:
        cut = max(len(self.history) - KEEP, 0)
        while cut and self.history[cut]["role"] == "tool":
            cut -= 1
        return cut

    def compact(self) -> None:
        """Old messages become a digest of their results. The request that is being worked on always stays."""
        cut = self.boundary()
        old, recent = self.history[:cut], self.history[cut:]
        if not any(message["role"] == "user" for message in recent):
            recent = [message for message in old if message["role"] == "user"][-1:] + recent
        facts = self.facts(old)
        digest = [{"role": "system", "content": "\n".join([HEADING, *facts])}] if facts else []
        self.history = digest + recent
        self.save()

    def facts(self, messages: list[Json]) -> list[str]:
        calls = {call["id"]: call["function"] for message in messages for call in message.get("tool_calls", [])}
        facts = []
        for message in messages:
            if message["role"] == "system":
                facts += message["content"].splitlines()[1:]
            elif function := calls.get(message.get("tool_call_id")):
                facts.append(f"{function['name']} {function['arguments'][:100]}: {message['content'][:200]}")
        return facts


class Fragile(Sturdy):
    def boundary(self) -> int:
        return max(len(self.history) - KEEP, 0)


if __name__ == "__main__":
    main(Fragile, Sturdy)
