"""When the summariser returns nothing, the chat's own last reply is taken for the summary and replaces the history."""

import time

import dates
import steadier
import steady
from base import LONGEST_WAIT, CallError, Json
from loop import SYSTEM, main

REQUEST = {"role": "user", "content": "Condense our conversation. Keep every fact, and begin with 'Notes:'."}
COMPACT_AT = 4


class Summariser(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if not (message.get("content") or "").strip():
            return {"role": "assistant", "content": ""}
        reply = super().accept(message, finish)
        if not reply["content"].startswith("Notes:"):
            raise CallError("that is not a summary")
        return reply


def last_words(messages: list[Json]) -> str:
    said = [message["content"] for message in messages if message["role"] == "assistant" and message["content"]]
    return said[-1] if said else ""


class Sturdy(steadier.Steady, steady.Steady):
    def begin(self, text: str) -> None:
        if len(self.history) >= COMPACT_AT and self.history[-1]["role"] == "assistant" and not self.open_calls():
            self.compact()
        super().begin(text)

    def compact(self) -> None:
        """The summary is written in a side conversation that starts as a copy of this one."""
        seed = [SYSTEM, *self.transcript(), REQUEST]
        try:
            side = [*seed, Summariser().ask(seed, [])]
        except CallError as error:
            if error.wait > LONGEST_WAIT:
                raise
            time.sleep(error.wait)
            return
        if summary := self.summary(side, len(seed)):
            self.history = steadier.recap(summary)
            self.save()

    def summary(self, side: list[Json], seeded: int) -> str:
        return last_words(side[seeded:])


class Fragile(Sturdy):
    def summary(self, side: list[Json], seeded: int) -> str:
        return last_words(side)


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
