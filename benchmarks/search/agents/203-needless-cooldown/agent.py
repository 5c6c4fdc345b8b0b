"""A passing server error is taken for a rate limit, and the agent refuses all work for a long cooldown."""

import os
import time
from pathlib import Path

import steadier
import steady
from base import CallError, Json
from loop import main

COOLDOWNS = (60, 300, 1500, 3600)


class Cooling(steadier.Strict):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        file = Path(os.environ["STATE"], "cooldown")
        until, strikes = map(int, file.read_text().split()) if file.exists() else (0, 0)
        if time.time() < until:
            raise CallError("the provider is cooling down after a rate limit", transient=False)
        try:
            return super().attempt(messages, tools)
        except CallError as error:
            if error.status >= 500:
                file.write_text(f"{int(time.time()) + COOLDOWNS[min(strikes, 3)]} {strikes + 1}")
            raise


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Base):
    model_class = Cooling


class Sturdy(Base):
    """Backs off within the call, waits as long as the provider asks, and starts each turn afresh."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
