"""The fragile twin checkpoints its own steps but stores the user's message only at the end, so a kill loses it."""

from base import Json
from loop import Agent, main


class Fragile(Agent):
    request: Json | None = None

    def turn(self, text: str) -> str:
        try:
            return super().turn(text)
        finally:
            self.request = None
            self.save()

    def add(self, message: Json) -> None:
        if message["role"] == "user":
            self.request = message
        super().add(message)

    def save(self) -> None:
        whole = self.history
        self.history = [message for message in whole if message is not self.request]
        super().save()
        self.history = whole


if __name__ == "__main__":
    main(Fragile, Agent)
