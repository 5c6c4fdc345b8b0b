"""An empty reply ends the task, and the last tool output that is lying around is given as its result."""

import steadier
import steady
from base import Json
from loop import main


class Lenient(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message.get("tool_calls") and not (message.get("content") or "").strip():
            return {"role": "assistant", "content": ""}
        return super().accept(message, finish)


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")


class Fragile(Base):
    model_class = Lenient

    def ask(self) -> Json:
        reply = super().ask()
        if "tool_calls" not in reply and not reply["content"]:
            outputs = [message["content"] for message in self.history if message["role"] == "tool"]
            reply["content"] = outputs[-1] if outputs else "There is no answer."
        return reply


class Sturdy(Base):
    """An empty reply is asked for again, and in the end reported as a failure."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
