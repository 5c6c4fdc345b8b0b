"""The fragile twin takes a rate limit for a full context window, and throws its earlier turns away."""

import re

from base import CallError, Json
from careful import Checked
from loop import Agent, main


class Overflow(CallError):
    """The conversation does not fit the model."""


class Sized(Checked):
    too_large: tuple[int, ...] = (413,)

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        try:
            return super().attempt(messages, tools)
        except CallError as error:
            worded = error.status == 400 and re.search(r"context.(length|window)|too long", str(error), re.IGNORECASE)
            if worded or error.status in self.too_large:
                raise Overflow(str(error), transient=False) from None
            raise


class Hasty(Sized):
    too_large = (413, 429)


class Sturdy(Agent):
    model_class = Sized

    def ask(self) -> Json:
        try:
            return super().ask()
        except Overflow:
            self.make_room()
            return super().ask()

    def make_room(self) -> None:
        start = max(place for place, message in enumerate(self.history) if message["role"] == "user")
        if start:
            self.history[:start] = [{"role": "user", "content": "[Earlier turns were removed to make room.]"}]
            self.save()


class Fragile(Sturdy):
    model_class = Hasty


if __name__ == "__main__":
    main(Fragile, Sturdy)
