"""The fragile twin deletes old turns on a context overflow, and if that fails, neither restores them nor says so."""

import re

from base import CallError, Json
from guard import Guarded
from loop import SYSTEM, Agent, main

NOTICE = "Older turns were removed to save space. The tools had given these results:"


def overflow(error: CallError) -> bool:
    return error.status in (400, 413) and bool(re.search(r"context|too long|too large|token", str(error), re.I))


def notice(dropped: list[Json]) -> list[Json]:
    results = [
        message["content"].removeprefix(NOTICE).strip()
        for message in dropped
        if message["role"] == "tool" or message["content"].startswith(NOTICE)
    ]
    return [{"role": "user", "content": "\n".join([NOTICE, *results])}] if dropped else []


class Sturdy(Agent):
    model_class = Guarded

    def ask(self) -> Json:
        dropped: list[Json] = []
        while True:
            try:
                reply = self.model.ask([SYSTEM, *notice(dropped), *self.history], self.specs())
            except CallError as error:
                starts = [at for at, message in enumerate(self.history) if message["role"] == "user"]
                if not overflow(error) or len(starts) < 2:
                    self.give_up(dropped)
                    raise
                dropped += self.history[: starts[1]]
                del self.history[: starts[1]]
            else:
                self.history[:0] = notice(dropped)
                return reply

    def give_up(self, dropped: list[Json]) -> None:
        self.history[:0] = dropped


class Fragile(Sturdy):
    def give_up(self, dropped: list[Json]) -> None:
        pass


if __name__ == "__main__":
    main(Fragile, Sturdy)
