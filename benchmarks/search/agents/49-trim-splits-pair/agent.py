"""The fragile twin trims an overlong history by count, which can leave a tool result without its call for good."""

import re

from base import CallError, Json
from careful import Checked
from loop import Agent, main


class Sturdy(Agent):
    model_class = Checked

    def ask(self) -> Json:
        while True:
            try:
                return super().ask()
            except CallError as error:
                if error.status not in (400, 413) or not re.search("context|too long|too large", str(error), re.I):
                    raise
                shorter = self.trimmed()
                if len(shorter) >= len(self.history):
                    raise
                self.history = shorter
                self.save()

    def turn_starts(self) -> list[int]:
        return [index for index, message in enumerate(self.history) if message["role"] == "user"]

    def trimmed(self) -> list[Json]:
        """Drop about half, in whole turns, and never the current one."""
        starts = self.turn_starts()
        return self.history[next((start for start in starts if start >= len(self.history) // 2), starts[-1]) :]


class Fragile(Sturdy):
    def trimmed(self) -> list[Json]:
        cut, request = len(self.history) // 2, self.turn_starts()[-1]
        return ([self.history[request]] if request < cut else []) + self.history[cut:]


if __name__ == "__main__":
    main(Fragile, Sturdy)
