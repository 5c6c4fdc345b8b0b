"""The fragile twin sleeps for as long as a tool's Retry-After header says, however long that is."""

import time
from typing import Any

from base import ATTEMPTS, LONGEST_WAIT, CallError, Json, within
from clients import Rest, with_key
from loop import Agent, main


class Polite(Rest):
    longest_wait = LONGEST_WAIT

    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)
        attempt, refused = 0, True
        while True:
            attempt += 1
            try:
                return within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))
            except CallError as error:
                error.refused = refused = refused and error.refused
                if not error.transient or attempt == ATTEMPTS or error.wait > self.longest_wait:
                    raise
                time.sleep(max(error.wait, 0.1 * 2**attempt))


class Uncapped(Polite):
    longest_wait = float("inf")


class Sturdy(Agent):
    client_class = Polite
    tools = ("get_order", "send_email")


class Fragile(Sturdy):
    client_class = Uncapped


if __name__ == "__main__":
    main(Fragile, Sturdy)
