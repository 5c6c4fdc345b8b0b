"""A restart in mid-turn leaves the stored session marked as running, so every later message is turned away."""

from pathlib import Path

from service import Served, serve
from steadier import Steady as Folding


class Desk(Folding, Served):
    tools = ("get_order", "refund", "open_ticket")

    @property
    def running(self) -> Path:
        return self.file.with_suffix(".running")

    def turn(self, text: str) -> str:
        if self.busy():
            return "I am still working on your earlier message. Please wait for it to finish."
        self.running.touch()
        try:
            return super().turn(text)
        finally:
            self.running.unlink(missing_ok=True)

    def busy(self) -> bool:
        return self.running.exists()


class Fragile(Desk):
    """Trusts the stored mark."""


class Sturdy(Desk):
    def busy(self) -> bool:
        """This turn holds the session's lock, so a mark can only be from a process that has died."""
        self.running.unlink(missing_ok=True)
        return False


if __name__ == "__main__":
    serve(Fragile, Sturdy)
