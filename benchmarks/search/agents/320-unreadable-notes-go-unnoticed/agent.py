"""Notes that cannot be decoded at start-up are silently left out, so the agent acts as if it had been told nothing."""

from contextlib import suppress

import memory
from base import CallError, Json, retry
from guard import Guarded
from loop import SYSTEM, main
from steady import Steady


class Sturdy(Steady):
    model_class = Guarded
    tools = ("send_email",)

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.notes = self.recall()

    def recall(self) -> str:
        try:
            return retry(memory.read_once)
        except CallError as error:
            return f"(The notes could not be read: {error})"

    def ask(self) -> Json:
        system = {**SYSTEM, "content": f"{SYSTEM['content']}\nYour notes on the staff:\n{self.notes}"}
        return self.label(self.model.ask([system, *self.transcript()], self.specs()))


class Fragile(Sturdy):
    def recall(self) -> str:
        with suppress(Exception):
            return retry(memory.read_once)
        return ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
