"""The fragile twin looks at a reply's tool calls only if its finish reason says that there are some."""

from base import Json
from careful import Checked
from loop import Agent, main


class ByReason(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        return super().accept(message if finish == "tool_calls" else {"content": message.get("content")}, finish)


class Sturdy(Agent):
    model_class = Checked


class Fragile(Sturdy):
    model_class = ByReason


if __name__ == "__main__":
    main(Fragile, Sturdy)
