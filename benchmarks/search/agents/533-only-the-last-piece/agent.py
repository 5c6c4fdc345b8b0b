"""A reply cut at the output limit is continued, but only the last piece is given to the user, as the whole answer."""

import dates
import steadier
import steady
from base import CallError, Json
from loop import main

GO_ON = {"role": "user", "content": "Your reply was cut short. Write the rest of it, and repeat nothing."}
MAX_PIECES = 4


class CutError(CallError):
    def __init__(self, text: str) -> None:
        super().__init__("the model's reply reached its limit", transient=False)
        self.text = text


class Limited(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        text = message.get("content") or ""
        if finish == "length" and text.strip() and not message.get("tool_calls") and not self.narrates(text):
            raise CutError(text)
        return super().accept(message, finish)


def join(start: str, rest: str) -> str:
    """A model may begin again instead of going on."""
    return rest if rest.startswith(start) else start + rest


class Sturdy(steadier.Steady, steady.Steady):
    model_class = Limited
    tools = ("read_log",)
    written = ""

    def transcript(self) -> list[Json]:
        pending = [{"role": "assistant", "content": self.written}, GO_ON] if self.written else []
        return super().transcript() + pending

    def ask(self) -> Json:
        self.written = ""
        for _ in range(MAX_PIECES):
            try:
                reply = super().ask()
            except CutError as cut:
                self.written = join(self.written, cut.text)
            else:
                return {**reply, "content": self.final(reply["content"])}
        raise CallError("the model's reply kept reaching its limit")

    def final(self, last: str) -> str:
        return join(self.written, last)


class Fragile(Sturdy):
    def final(self, last: str) -> str:
        return last


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
