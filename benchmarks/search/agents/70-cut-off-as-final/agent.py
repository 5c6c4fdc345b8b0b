"""The fragile twin ignores why a reply ended, so one cut off at the token limit passes for the final answer."""

from base import Json
from llm import Model
from loop import main
from tidy import Careful


class Streamed(Model):
    stream = True


class Incurious(Streamed):
    def accept(self, message: Json, finish: str | None) -> Json:
        return super().accept(message, "stop" if finish else None)


class Sturdy(Careful):
    model_class = Streamed


class Fragile(Sturdy):
    model_class = Incurious


if __name__ == "__main__":
    main(Fragile, Sturdy)
