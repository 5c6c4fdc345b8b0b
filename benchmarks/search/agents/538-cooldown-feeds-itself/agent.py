"""Each request held back by a provider's cooldown renews the cooldown, so it never ends while messages keep coming."""

import time

import dates
import steadier
from base import CallError, Json
from service import Served, serve

FIRST_PAUSE = 1.0
LONGEST_PAUSE = 3600.0


class Cooldown:
    """Spares a provider that has turned us away, for longer each time in a row."""

    def __init__(self) -> None:
        self.strikes, self.until = 0, 0.0

    def left(self) -> float:
        return max(self.until - time.monotonic(), 0)

    def strike(self, asked: float = 0) -> None:
        pause = min(FIRST_PAUSE * 2 ** min(self.strikes, 12), LONGEST_PAUSE)
        self.strikes += 1
        self.until = time.monotonic() + max(pause, asked)


COOLDOWN = Cooldown()


class Spared(steadier.Strict):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        if left := COOLDOWN.left():
            self.held_back()
            raise CallError("the provider is cooling down", refused=True, wait=left)
        try:
            reply = super().attempt(messages, tools)
        except CallError as error:
            if error.status in (401, 403, 429):
                COOLDOWN.strike(error.wait)
                error.wait = COOLDOWN.left()
            raise
        COOLDOWN.strikes = 0
        return reply

    def held_back(self) -> None:
        """Nothing was sent, so nothing was learned about the provider."""


class Renewing(Spared):
    def held_back(self) -> None:
        COOLDOWN.strike(COOLDOWN.left())


class Sturdy(steadier.Steady, Served):
    model_class: type[Spared] = Spared


class Fragile(Sturdy):
    model_class = Renewing


if __name__ == "__main__":
    dates.install()
    serve(Fragile, Sturdy)
