"""A turn that ends in a provider error leaves the session marked busy, so every later message is turned away."""

from loop import serve
from steadier import Steady


class Sturdy(Steady):
    """The session's lock is the only sign of a running turn, and it ends with the turn."""

    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def turn(self, text: str) -> str:
        mark = self.file.with_suffix(".busy")
        if mark.exists():
            return "I am still working on your previous message."
        mark.touch()
        answer = super().turn(text)
        mark.unlink()
        return answer


if __name__ == "__main__":
    serve(Fragile, Sturdy)
