"""The fragile twin strips calls and results whose id it has seen before, though a provider may reuse an id."""

from base import Json
from careful import Checked
from loop import SYSTEM, Agent, main


class OwnIds(Checked):
    def distinct(self, reply: Json, messages: list[Json]) -> Json:
        return reply


def deduplicate(history: list[Json]) -> list[Json]:
    called: set[str] = set()
    answered: set[str] = set()
    kept = []
    for message in history:
        if message["role"] == "tool":
            if message["tool_call_id"] not in answered:
                kept.append(message)
            answered.add(message["tool_call_id"])
        elif calls := [call for call in message.get("tool_calls", []) if call["id"] not in called]:
            called.update(call["id"] for call in calls)
            kept.append({**message, "tool_calls": calls})
        elif message["content"]:
            kept.append({"role": message["role"], "content": message["content"]})
    return kept


class Sturdy(Agent):
    model_class = Checked


class Fragile(Sturdy):
    model_class = OwnIds

    def ask(self) -> Json:
        return self.model.ask([SYSTEM, *deduplicate(self.history)], self.specs())


if __name__ == "__main__":
    main(Fragile, Sturdy)
