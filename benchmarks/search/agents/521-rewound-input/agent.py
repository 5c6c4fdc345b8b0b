"""A model retry takes the user's message out of the saved session for good, so later turns act without it."""

from collections.abc import Callable

import dates
import steadier
import steady
from base import Json, retry
from loop import main


class Retrying(steadier.Strict):
    before_retry: Callable[[], None]

    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        tried = False

        def once() -> Json:
            nonlocal tried
            if tried:
                self.before_retry()
            tried = True
            return self.attempt(messages, tools)

        return self.distinct(retry(once), messages)


class Sturdy(steadier.Steady, steady.Steady):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        model = Retrying()
        model.before_retry = self.rewind
        self.model = model

    def rewind(self) -> None:
        """A failed attempt has added nothing to the session, so there is nothing to take back."""


class Fragile(Sturdy):
    withdrawn: Json | None = None

    def rewind(self) -> None:
        if self.history[-1]["role"] == "user":
            self.withdrawn = self.history[-1]
            self.save()

    def save(self) -> None:
        running = self.history
        self.history = [message for message in running if message is not self.withdrawn]
        super().save()
        self.history = running


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
