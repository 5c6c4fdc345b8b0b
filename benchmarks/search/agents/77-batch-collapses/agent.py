"""The fragile twin drops all results of a parallel batch when one call raises, and ends the turn with no answer."""

import json
from concurrent.futures import ThreadPoolExecutor

from base import CallError, Json
from clients import Functions
from loop import Agent, main


class BatchError(Exception):
    """A call in a batch raised."""


class Sturdy(Agent):
    client_class = Functions
    tools = ("refund", "open_ticket")

    def run_calls(self, calls: list[Json]) -> None:
        with ThreadPoolExecutor() as pool:
            results = list(pool.map(self.outcome, calls))
        for call, result in zip(calls, results, strict=True):
            self.record(call, result)


class Fragile(Sturdy):
    def outcome(self, call: Json) -> str:
        try:
            name, arguments = self.parse(call)
        except CallError:
            return super().outcome(call)
        try:
            return json.dumps(self.execute(name, arguments))
        except CallError as error:
            raise BatchError from error

    def work(self) -> str:
        try:
            return super().work()
        except BatchError:
            return ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
