"""When the model says nothing, the answer is taken from an earlier turn, which confirms work that was not done."""

import service
import steadier
from base import CallError, Json


class Lenient(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message.get("tool_calls") and not (message.get("content") or "").strip():
            return {"role": "assistant", "content": ""}
        return super().accept(message, finish)


class Sturdy(steadier.Steady, service.Served):
    """A silent reply is asked for again, and the answer is always this turn's."""


class Fragile(Sturdy):
    model_class = Lenient

    def add(self, message: Json) -> None:
        if message["content"] or "tool_calls" in message:
            super().add(message)

    def work(self) -> str:
        super().work()
        for message in reversed(self.history):
            if message["role"] == "assistant" and message["content"]:
                return message["content"]
        raise CallError("the model gave no answer")


if __name__ == "__main__":
    service.serve(Fragile, Sturdy)
