"""The fragile twin assumes a normal stop when a stream ends with no finish reason, and keeps what came so far."""

from base import Json
from careful import Checked
from loop import Agent, main


class Streaming(Checked):
    stream = True


class Assuming(Streaming):
    def accept(self, message: Json, finish: str | None) -> Json:
        return super().accept(message, finish or "stop")


class Sturdy(Agent):
    model_class = Streaming


class Fragile(Sturdy):
    model_class = Assuming


if __name__ == "__main__":
    main(Fragile, Sturdy)
