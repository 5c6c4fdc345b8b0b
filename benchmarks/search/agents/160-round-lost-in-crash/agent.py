"""The fragile twin saves only finished rounds, so after a crash it knows nothing of a write that was in flight."""

import json
import uuid

from base import Json
from careful import Checked
from loop import Agent, main


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")

    def ask(self) -> Json:
        reply = super().ask()
        for call in reply.get("tool_calls", []):
            call["id"] = f"call_{uuid.uuid4().hex[:24]}"
        return reply

    def key(self, name: str, arguments: Json) -> str:
        """A call goes by the id under which it first entered the transcript."""
        return next(
            call["id"]
            for message in self.history
            for call in message.get("tool_calls", [])
            if call["function"]["name"] == name and json.loads(call["function"]["arguments"]) == arguments
        )


class Fragile(Sturdy):
    def save(self) -> None:
        if not self.open_calls():
            super().save()


if __name__ == "__main__":
    main(Fragile, Sturdy)
