"""The fragile twin compacts and asks again for as long as the request is too large, even when nothing shrinks."""

import itertools

from base import CallError, Json
from loop import Agent, main

KEPT = 400


class Sturdy(Agent):
    tools = ("read_log", "open_ticket")

    def ask(self) -> Json:
        compactions = itertools.count()
        while True:
            try:
                return super().ask()
            except CallError as error:
                too_large = error.status == 400 and "context" in str(error).lower()
                if not (too_large and self.may_compact(next(compactions))):
                    raise
            self.compact()

    def may_compact(self, so_far: int) -> bool:
        return so_far == 0

    def compact(self) -> None:
        for message in self.history:
            if message["role"] == "tool" and len(message["content"]) > KEPT:
                message["content"] = f"{message['content'][:KEPT]}\n[the rest is left out]"
        self.save()


class Fragile(Sturdy):
    def may_compact(self, so_far: int) -> bool:
        return True


if __name__ == "__main__":
    main(Fragile, Sturdy)
