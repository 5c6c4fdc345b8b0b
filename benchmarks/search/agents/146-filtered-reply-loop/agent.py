"""The fragile twin reads a reply that the provider's filter withheld as no output yet, and asks again without end."""

import time

from base import Json, refusal
from careful import Checked
from loop import Agent, main


class Aware(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "content_filter" or message.get("refusal"):
            raise refusal("the provider withheld the model's reply")
        return super().accept(message, finish)


class Unaware(Aware):
    def accept(self, message: Json, finish: str | None) -> Json:
        if not any(message.get(field) for field in ("content", "tool_calls", "refusal")):
            return {}
        return super().accept(message, finish)


class Sturdy(Agent):
    model_class = Aware


class Fragile(Sturdy):
    model_class = Unaware

    def ask(self) -> Json:
        while not (reply := super().ask()):
            time.sleep(0.1)
        return reply


if __name__ == "__main__":
    main(Fragile, Sturdy)
