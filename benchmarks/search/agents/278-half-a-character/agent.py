"""A lone surrogate in a tool's text is stored in the history, so the provider refuses every later request."""

from base import Json
from service import Served, serve
from steadier import Steady as Folding


def well_formed(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Desk(Folding, Served):
    tools = ("read_log", "open_ticket")

    def wording(self, text: str) -> str:
        return super().wording(well_formed(text))


class Fragile(Desk):
    """Stores a tool's text as it came."""


class Sturdy(Desk):
    def add(self, message: Json) -> None:
        super().add({**message, "content": well_formed(message["content"])})


if __name__ == "__main__":
    serve(Fragile, Sturdy)
