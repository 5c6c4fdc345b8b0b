"""Three failures in a row trip the tool server's circuit breaker, which then never lets another call through."""

import time
from typing import Any

import steadier
from base import CallError, Json, refusal, retry, within
from clients import Mcp, with_key
from service import Served, serve

THRESHOLD = 3
COOLDOWN = 0.5


class Breaker(Mcp):
    failures = 0
    failed_at = 0.0

    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)
        return retry(lambda: self.attempt(name, arguments, keyed))

    def attempt(self, name: str, arguments: Json, keyed: Json) -> Any:
        if self.failures >= THRESHOLD:
            self.tripped()
        try:
            result = within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))
        except CallError:
            self.failures, self.failed_at = self.failures + 1, time.monotonic()
            raise
        self.failures = 0
        return result

    def tripped(self) -> None:
        """Let the server rest, and then try it again."""
        time.sleep(max(0.0, self.failed_at + COOLDOWN - time.monotonic()))


class Latched(Breaker):
    def tripped(self) -> None:
        raise refusal("the tool server has failed too often, and is not being called")


class Sturdy(steadier.Steady, Served):
    tools = ("get_order", "refund", "open_ticket")
    connection: Breaker = Breaker()

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = self.connection


class Fragile(Sturdy):
    connection = Latched()


if __name__ == "__main__":
    serve(Fragile, Sturdy)
