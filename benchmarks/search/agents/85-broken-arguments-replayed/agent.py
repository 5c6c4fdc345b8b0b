"""The fragile twin sends a tool call's cut-off arguments back in every later request, which the provider rejects."""

from base import Json
from llm import Model
from loop import main
from tidy import Careful


class Streamed(Model):
    stream = True

    def accept(self, message: Json, finish: str | None) -> Json:
        """Calls that met the output limit are kept. The agent runs only whole ones, and reports the others."""
        return super().accept(message, "tool_calls" if finish == "length" and message["tool_calls"] else finish)


class Sturdy(Careful):
    model_class = Streamed


class Fragile(Sturdy):
    def transcript(self) -> list[Json]:
        return self.history


if __name__ == "__main__":
    main(Fragile, Sturdy)
