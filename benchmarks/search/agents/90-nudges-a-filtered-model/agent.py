"""The fragile twin takes a reply that the content filter emptied for a stall, and nudges the model without end."""

from base import CallError, Json, refusal
from careful import Checked
from loop import SYSTEM, Agent, main

NUDGE = {"role": "user", "content": "You said nothing. Please go on with the task."}


class Stalled(CallError):
    pass


class Filtered(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "content_filter":
            raise refusal("the provider's content filter blocked the reply")
        return super().accept(message, finish)


class Unaware(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        if not message.get("tool_calls") and not (message.get("content") or "").strip():
            raise Stalled("the model said nothing", transient=False)
        return super().accept(message, finish)


class Sturdy(Agent):
    model_class = Filtered


class Fragile(Sturdy):
    model_class = Unaware

    def ask(self) -> Json:
        extra: list[Json] = []
        while True:
            try:
                return self.model.ask([SYSTEM, *self.history, *extra], self.specs())
            except Stalled:
                extra = [NUDGE]


if __name__ == "__main__":
    main(Fragile, Sturdy)
