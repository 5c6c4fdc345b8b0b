"""Progress is saved only when a turn ends, so a run that is resumed after a crash repeats the writes it had made."""

import uuid

import steadier
from clients import Mcp
from loop import main
from steady import Steady


class Sturdy(steadier.Steady, Steady):
    """It saves each step, and a write keeps its key across runs."""

    client_class = Mcp


class Fragile(Sturdy):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.scope = uuid.uuid4().hex

    def save(self) -> None:
        last = self.history[-1]
        if last["role"] == "assistant" and "tool_calls" not in last:
            super().save()


if __name__ == "__main__":
    main(Fragile, Sturdy)
