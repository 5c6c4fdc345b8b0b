"""A huge tool result is stored whole in the session, and every later request overflows the model's context."""

from clients import Mcp
from loop import MAX_RESULT
from service import Served, serve
from steadier import Steady as Folding


class Sturdy(Folding, Served):
    client_class = Mcp
    tools = ("read_log", "open_ticket")


class Fragile(Sturdy):
    def clip(self, text: str) -> str:
        return text

    def make_room(self) -> bool:
        """Folding cannot take in an oversized entry."""
        results = (message["content"] for message in self.history if message["role"] == "tool")
        return all(len(result) <= MAX_RESULT for result in results) and super().make_room()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
