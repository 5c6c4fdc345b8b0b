"""If one of several parallel tools fails, none gets a result in the history, so all later requests are invalid."""

import json
from concurrent.futures import ThreadPoolExecutor

import steadier
from base import Json
from service import Served, serve


class Sturdy(steadier.Steady, Served):
    tools = ("refund", "send_email", "open_ticket")

    def run_calls(self, calls: list[Json]) -> None:
        if len(calls) < 2:
            super().run_calls(calls)
            return
        with ThreadPoolExecutor() as pool:
            results = list(pool.map(self.member, calls))
        for call, result in zip(calls, results, strict=True):
            self.record(call, result)

    def member(self, call: Json) -> str:
        return self.outcome(call)


class Fragile(Sturdy):
    def member(self, call: Json) -> str:
        return json.dumps(self.execute(*self.parse(call)))


if __name__ == "__main__":
    serve(Fragile, Sturdy)
