"""A spent quota is taken for a passing lack of capacity, and is retried without end."""

import re
import time

import loop
import service
import steadier
from base import CallError, Json

SPENT = re.compile(r"quota|billing|usage.limit|credit", re.I)


class Bounded(steadier.Strict):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        try:
            return super().attempt(messages, tools)
        except CallError as error:
            if error.status == 429 and not error.wait and SPENT.search(str(error)):
                error.transient = False
            raise


class Persistent(steadier.Strict):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        pause = 0.2
        while True:
            try:
                return super().attempt(messages, tools)
            except CallError as error:
                if error.status != 429:
                    raise
                time.sleep(max(error.wait, pause))  # capacity is bound to come back
                pause = min(2 * pause, 2.0)


class Sturdy(steadier.Steady, service.Served):
    model_class = Bounded


class Fragile(Sturdy):
    model_class = Persistent


if __name__ == "__main__":
    loop.main(Fragile, Sturdy)
