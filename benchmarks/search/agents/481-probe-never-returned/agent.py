"""A rate-limit breaker whose trial call fails in another way keeps its one trial slot, and bars all later calls."""

import threading
import time
from typing import Any

import dates
from base import LONGEST_WAIT, CallError, Json, retry, within
from clients import Rest, with_key
from service import Served, serve
from steadier import Steady


class Breaker:
    """Opens when the shop says 429. After the pause, one trial call at a time may find out whether it can close."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.until: float | None = None
        self.probing = False

    def admit(self) -> bool:
        """Wait out a short pause. The answer is whether this call is the trial."""
        left = (self.until or 0) - time.monotonic()
        if left > LONGEST_WAIT:
            raise CallError("the shop is rate limited", refused=True, wait=left)
        time.sleep(max(left, 0))
        with self.lock:
            if self.until is None:
                return False
            if self.probing:
                raise CallError("the shop is rate limited", refused=True)
            self.probing = True
            return True

    def settle(self, until: float | None) -> None:
        with self.lock:
            self.until, self.probing = until, False


BREAKER = Breaker()


class Gated(Rest):
    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)
        return retry(lambda: self.attempt(name, arguments, keyed))

    def attempt(self, name: str, arguments: Json, keyed: Json) -> Any:
        trial = BREAKER.admit()
        try:
            result = within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))
        except CallError as error:
            if error.status == 429:
                BREAKER.settle(time.monotonic() + (error.wait or 0.3))
            elif trial:
                self.inconclusive()
            raise
        if trial:
            BREAKER.settle(None)
        return result

    def inconclusive(self) -> None:
        """The trial said nothing about the rate limit, so the breaker stays as it is."""


class Releasing(Gated):
    def inconclusive(self) -> None:
        BREAKER.settle(BREAKER.until)


class Fragile(Steady, Served):
    client_class = Gated
    tools = ("get_order", "refund", "open_ticket")


class Sturdy(Fragile):
    client_class = Releasing


if __name__ == "__main__":
    dates.install()
    serve(Fragile, Sturdy)
