"""A very large tool result goes whole into the history, which then exceeds the model's window on every turn."""

import steadier
from loop import main
from steady import Steady


class Sturdy(steadier.Steady, Steady):
    """It clips each result, and folds a conversation that has grown too long."""

    tools = ("read_log", "open_ticket")


class Fragile(Sturdy):
    def clip(self, text: str) -> str:
        return text

    def make_room(self) -> bool:
        return False


if __name__ == "__main__":
    main(Fragile, Sturdy)
