"""Results are paired with calls by position, so a lookup that finishes late swaps answers with its neighbour."""

import json
import time

import shop
import steadier
import steady
from base import LONGEST_WAIT, TIMEOUT, CallError, Json, within
from loop import failure, main

Finished = list[tuple[Json, str]]


class Sturdy(steadier.Steady, steady.Steady):
    tools = ("get_total", "refund")

    def run_calls(self, calls: list[Json]) -> None:
        if len(calls) < 2 or any(call["function"]["name"] in shop.WRITES for call in calls):
            super().run_calls(calls)
            return
        for call, text in self.pair(calls, self.sweep(calls)):
            self.record(call, text)

    def sweep(self, calls: list[Json]) -> Finished:
        """Each lookup gets one try. Those worth another go to the back, so that they hold up no other."""
        finished: Finished = []
        again: list[Json] = []
        for index, call in enumerate(calls):
            try:
                finished.append((call, self.look_up(*self.parse(call))))
            except CallError as error:
                if error.wait > LONGEST_WAIT:
                    return finished + [(left, failure(error)) for left in again + calls[index:]]
                if error.transient:
                    again.append(call)
                    time.sleep(max(error.wait, 0.2))
                else:
                    finished.append((call, failure(error)))
        return finished + [(call, self.outcome(call)) for call in again]

    def look_up(self, name: str, arguments: Json) -> str:
        client = self.client
        return json.dumps(within(TIMEOUT, lambda: client.check(name, arguments, client.send(name, arguments))))

    def pair(self, calls: list[Json], finished: Finished) -> Finished:
        texts = {call["id"]: text for call, text in finished}
        return [(call, texts[call["id"]]) for call in calls]


class Fragile(Sturdy):
    def pair(self, calls: list[Json], finished: Finished) -> Finished:
        return [(call, text) for call, (_, text) in zip(calls, finished, strict=True)]


if __name__ == "__main__":
    main(Fragile, Sturdy)
