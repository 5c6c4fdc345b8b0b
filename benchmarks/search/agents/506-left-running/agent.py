"""A turn that fails leaves its session marked as running, so every later message is turned away as busy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import steadier
from service import Served, serve


class Sturdy(steadier.Steady, Served):
    tools = ("get_order", "refund", "open_ticket")

    @property
    def mark(self) -> Path:
        return self.file.with_suffix(".running")

    def turn(self, text: str) -> str:
        if self.busy():
            return "I am still working on your previous message. Please send this one again when I have finished."
        with self.running():
            return super().turn(text)

    def busy(self) -> bool:
        """This turn holds the session's lock, so a mark that is there now was left by a turn that died."""
        return False

    @contextmanager
    def running(self) -> Iterator[None]:
        self.mark.touch()
        try:
            yield
        finally:
            self.mark.unlink(missing_ok=True)


class Fragile(Sturdy):
    def busy(self) -> bool:
        return self.mark.exists()

    @contextmanager
    def running(self) -> Iterator[None]:
        self.mark.touch()
        yield
        self.mark.unlink(missing_ok=True)


if __name__ == "__main__":
    serve(Fragile, Sturdy)
