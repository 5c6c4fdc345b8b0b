"""A request that the tool server throttles is sent again at once and without end, which keeps the limit tripped."""

from typing import Any

import steady
from base import CallError, Json, retry, within
from clients import Rest, with_key
from loop import main
from steadier import Steady


class Eager(Rest):
    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)

        def attempt() -> Any:
            while True:
                try:
                    return within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))
                except CallError as error:
                    if error.status != 429:
                        raise

        return retry(attempt)


class Sturdy(Steady, steady.Steady):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    client_class = Eager


if __name__ == "__main__":
    main(Fragile, Sturdy)
