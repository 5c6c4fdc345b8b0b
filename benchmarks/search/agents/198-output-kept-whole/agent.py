"""The fragile twin stores a tool's output in the session whatever its size, and sends it with every later request."""

from careful import Checked
from clients import Mcp
from loop import Agent, main


class Sturdy(Agent):
    model_class = Checked
    client_class = Mcp
    tools = ("read_log", "get_order", "refund")


class Fragile(Sturdy):
    def clip(self, text: str) -> str:
        return text


if __name__ == "__main__":
    main(Fragile, Sturdy)
