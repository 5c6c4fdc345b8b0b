"""The fragile twin finishes a turn that a crash cut short before it reads the next message, even one saying stop."""

from contextlib import suppress

from base import CallError
from careful import Checked
from loop import Agent, main


class Sturdy(Agent):
    """Resumes a turn only if it is asked for again. Any other message closes its open calls as interrupted."""

    model_class = Checked


class Fragile(Sturdy):
    def begin(self, text: str) -> None:
        asked = [message["content"] for message in self.history if message["role"] == "user"]
        if self.open_calls() and asked[-1] != text:
            with suppress(CallError):
                self.work()
        super().begin(text)


if __name__ == "__main__":
    main(Fragile, Sturdy)
