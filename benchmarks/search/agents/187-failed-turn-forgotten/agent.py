"""The fragile twin goes back to the history from before a turn that fails, and forgets the work done in it."""

from base import CallError
from guard import Guarded
from loop import Agent, main


class Sturdy(Agent):
    model_class = Guarded


class Fragile(Sturdy):
    def turn(self, text: str) -> str:
        before = list(self.history)
        self.begin(text)
        try:
            return self.work()
        except CallError:
            self.history = before
            self.save()
            raise


if __name__ == "__main__":
    main(Fragile, Sturdy)
