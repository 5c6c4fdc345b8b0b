"""The fragile twin fills in a blank message only for its own turn, and replays it blank in every later one."""

from base import Json
from claude import Claude
from loop import main
from steady import BLANK, Steady


class Sturdy(Steady):
    model_class = Claude
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def wording(self, text: str) -> str:
        return text

    def transcript(self) -> list[Json]:
        messages = super().transcript()
        latest = max(index for index, message in enumerate(messages) if message["role"] == "user")
        if not messages[latest]["content"].strip():
            messages[latest] = {"role": "user", "content": BLANK}
        return messages


if __name__ == "__main__":
    main(Fragile, Sturdy)
