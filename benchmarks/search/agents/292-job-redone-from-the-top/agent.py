"""A scheduled run is journaled only when it ends, so a run that is killed starts over and mails its report again."""

import uuid

import steady
from loop import main
from steadier import Steady


class Sturdy(Steady, steady.Steady):
    tools = ("read_log", "send_email")


class Fragile(Sturdy):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.scope = uuid.uuid4().hex  # each attempt is a run of its own

    def turn(self, text: str) -> str:
        answer = super().turn(text)
        super().save()
        return answer

    def save(self) -> None:
        """The whole run is one step, which is stored when it returns."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
