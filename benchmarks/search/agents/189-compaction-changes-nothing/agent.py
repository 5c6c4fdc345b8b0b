"""The fragile twin retries after an overflow even if compaction removed nothing, and so resends it without end."""

import re
import time

from base import CallError, Json
from guard import Guarded
from loop import SYSTEM, Agent, main


def overflow(error: CallError) -> bool:
    return error.status in (400, 413) and bool(re.search(r"context|too long|too large|token", str(error), re.I))


def compact(messages: list[Json]) -> list[Json]:
    """Of the earlier turns, keep only what the user and the agent said to each other."""
    start = max(at for at, message in enumerate(messages) if message["role"] == "user")
    said = [message for message in messages[:start] if message["role"] != "tool" and "tool_calls" not in message]
    return said + messages[start:]


class Sturdy(Agent):
    model_class = Guarded

    def ask(self) -> Json:
        messages = self.history
        while True:
            try:
                return self.model.ask([SYSTEM, *messages], self.specs())
            except CallError as error:
                if not overflow(error):
                    raise
            messages = self.shrink(messages)
            time.sleep(0.1)

    def shrink(self, messages: list[Json]) -> list[Json]:
        if (shorter := compact(messages)) == messages:
            raise CallError("the conversation is too long for the model, and cannot be made shorter")
        return shorter


class Fragile(Sturdy):
    def shrink(self, messages: list[Json]) -> list[Json]:
        return compact(messages)


if __name__ == "__main__":
    main(Fragile, Sturdy)
