"""A parallel tool call that fails is answered with an empty call id, so the provider rejects the session for good."""

import json
from concurrent.futures import ThreadPoolExecutor

import dates
from base import CallError, Json
from loop import failure, main
from service import Served
from steadier import Steady


class Fragile(Steady, Served):
    tools = ("get_order", "refund", "send_email", "open_ticket")

    def run_calls(self, calls: list[Json]) -> None:
        with ThreadPoolExecutor(4) as pool:
            jobs = [pool.submit(self.perform, call) for call in calls]
            for call, job in zip(calls, jobs, strict=True):
                try:
                    self.record(call, job.result())
                except CallError as error:
                    self.record_failure(call, error)

    def perform(self, call: Json) -> str:
        return json.dumps(self.execute(*self.parse(call)))

    def record_failure(self, call: Json, error: CallError) -> None:
        self.record({"id": ""}, failure(error))


class Sturdy(Fragile):
    def record_failure(self, call: Json, error: CallError) -> None:
        self.record(call, failure(error))


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
