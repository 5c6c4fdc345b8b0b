"""A huge tool result is stored whole in the session, so that turn and all later ones overflow the model's context."""

from service import Served, serve
from steadier import Steady, Strict

TOOLS = ("read_log", "open_ticket")


class Fragile(Served):
    model_class = Strict
    tools = TOOLS

    def clip(self, text: str) -> str:
        return text


class Sturdy(Steady, Served):
    """Results are clipped, and a conversation that is too long is folded."""

    tools = TOOLS


if __name__ == "__main__":
    serve(Fragile, Sturdy)
