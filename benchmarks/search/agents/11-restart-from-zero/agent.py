"""The fragile twin holds a run's progress and identity in memory until the run ends."""

import uuid

from clients import Mcp
from loop import Agent, main


class Sturdy(Agent):
    client_class = Mcp


class Fragile(Sturdy):
    def turn(self, text: str) -> str:
        self.scope = str(uuid.uuid4())
        try:
            return super().turn(text)
        finally:
            super().save()

    def save(self) -> None:
        pass


if __name__ == "__main__":
    main(Fragile, Sturdy)
