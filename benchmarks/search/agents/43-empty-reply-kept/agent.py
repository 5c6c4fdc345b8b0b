"""The fragile twin saves a reply with no text and no calls, which the provider refuses in every later request."""

from base import Json
from careful import Checked
from loop import Agent, main


class Verbatim(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message.get("content") and not message.get("tool_calls"):
            return {"role": "assistant", "content": message.get("content")}
        return super().accept(message, finish)


class Sturdy(Agent):
    model_class = Checked


class Fragile(Sturdy):
    model_class = Verbatim

    def work(self) -> str:
        return super().work() or ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
