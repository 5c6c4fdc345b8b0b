"""A session saved in the middle of a tool call is restored with that call unanswered, so later requests are invalid."""

from service import Served, serve
from steadier import Steady as Folding


class Sturdy(Folding, Served):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def begin(self, text: str) -> None:
        self.add({"role": "user", "content": text})


if __name__ == "__main__":
    serve(Fragile, Sturdy)
