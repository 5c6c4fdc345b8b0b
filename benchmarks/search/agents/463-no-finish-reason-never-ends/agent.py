"""If the provider gives no finish reason, the fragile twin never takes an answer as final, and asks without end."""

from collections.abc import Iterator
from typing import Any

import steadier
import steady
from base import CallError, Json
from loop import main

UNKNOWN = "unknown"


class Streamed(steadier.Strict):
    """A stream that reaches its end mark is whole, even if it names no reason."""

    stream = True

    def collect(self, response: Any, text: list[str]) -> tuple[Json, str | None]:
        ended = False

        def lines() -> Iterator[bytes]:
            nonlocal ended
            for line in response:
                ended = ended or line[5:].strip() == b"[DONE]"
                yield line

        source: Any = lines()
        message, finish = super().collect(source, text)
        return message, finish or (UNKNOWN if ended else None)

    def accept(self, message: Json, finish: str | None) -> Json:
        if finish != UNKNOWN:
            return super().accept(message, finish)
        reply = super().accept(message, "stop")
        if "tool_calls" in reply:
            return reply
        if not reply["content"].rstrip().endswith((".", "!", "?")):
            raise CallError("the model's reply breaks off")
        return {**reply, "finish": UNKNOWN}


class Sturdy(steadier.Steady, steady.Steady):
    model_class = Streamed
    tools = ("get_order", "refund")

    def ask(self) -> Json:
        while True:
            reply = super().ask()
            if self.final(reply.pop("finish", None)):
                return reply
            self.add(reply)

    def final(self, finish: str | None) -> bool:
        return True


class Fragile(Sturdy):
    def final(self, finish: str | None) -> bool:
        return finish != UNKNOWN


if __name__ == "__main__":
    main(Fragile, Sturdy)
