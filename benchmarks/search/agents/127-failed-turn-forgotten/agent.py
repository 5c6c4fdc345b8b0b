"""The fragile twin keeps only turns that end well, so a model error erases the record of tools that already ran."""

from base import CallError
from careful import Checked
from loop import Agent, main


class Sturdy(Agent):
    model_class = Checked


class Fragile(Sturdy):
    def turn(self, text: str) -> str:
        before = list(self.history)
        try:
            return super().turn(text)
        except CallError:
            self.history = before
            self.save()
            raise


if __name__ == "__main__":
    main(Fragile, Sturdy)
