"""The fragile twin's last resort on context overflow keeps two messages, even tool results without their calls."""

import re

from base import CallError, Json
from careful import Checked
from loop import Agent, main

OVERFLOW = re.compile(r"context.(length|window|limit)|too long|too large|too many tokens", re.IGNORECASE)
SHORT_RESULT = 500
KEEP = 2


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")

    def ask(self) -> Json:
        for shrink in (self.shorten_results, self.keep_newest):
            try:
                return super().ask()
            except CallError as error:
                if error.status not in (400, 413) or not OVERFLOW.search(str(error)):
                    raise
            shrink()
            self.save()
        return super().ask()

    def shorten_results(self) -> None:
        for message in self.history:
            if message["role"] == "tool" and len(message["content"]) > SHORT_RESULT:
                message["content"] = f"{message['content'][:SHORT_RESULT]}\n[the rest is left out]"

    def keep_newest(self) -> None:
        request = max(place for place, message in enumerate(self.history) if message["role"] == "user")
        self.history = [self.history[request], *self.history[max(self.tail_start(), request + 1) :]]

    def tail_start(self) -> int:
        start = len(self.history) - KEEP
        while start > 0 and self.history[start]["role"] == "tool":
            start -= 1
        return start


class Fragile(Sturdy):
    def tail_start(self) -> int:
        return len(self.history) - KEEP


if __name__ == "__main__":
    main(Fragile, Sturdy)
