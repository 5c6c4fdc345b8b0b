"""The fragile twin keeps only the user's message from a turn that failed, and forgets the work done in it."""

from base import CallError
from loop import main
from tidy import Careful


class Fragile(Careful):
    def turn(self, text: str) -> str:
        self.begin(text)
        before = list(self.history)
        try:
            return self.work()
        except CallError:
            self.history = before
            self.save()
            raise


if __name__ == "__main__":
    main(Fragile, Careful)
