"""When one parallel call fails, its siblings' results are thrown away, and finished writes are reported as failed."""

import json
from concurrent.futures import ThreadPoolExecutor

from base import CallError, Json
from guard import Guarded
from loop import failure, main
from steady import Steady


class Sturdy(Steady):
    model_class = Guarded
    tools = ("refund", "open_ticket")

    def run_calls(self, calls: list[Json]) -> None:
        for call, text in zip(calls, self.gather(calls), strict=False):
            self.record(call, text)

    def gather(self, calls: list[Json]) -> list[str]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self.outcome, calls))


class Fragile(Sturdy):
    def gather(self, calls: list[Json]) -> list[str]:
        try:
            with ThreadPoolExecutor() as pool:
                futures = [pool.submit(lambda call: self.execute(*self.parse(call)), call) for call in calls]
                return [json.dumps(future.result()) for future in futures]
        except CallError as error:
            return [failure(error)] * len(calls)


if __name__ == "__main__":
    main(Fragile, Sturdy)
