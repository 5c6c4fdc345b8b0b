"""A tool's failure count is dropped by any step that does not call it, so its retry limit is never reached."""

import json
import time
from typing import Any

import dates
import steadier
import steady
from base import ATTEMPTS, LONGEST_WAIT, CallError, Json, within
from clients import Rest, with_key
from loop import failure, main


class Once(Rest):
    """It is the model that tries again, within each tool's limit."""

    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)
        return within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))


class Sturdy(steadier.Steady, steady.Steady):
    client_class = Once
    tools = ("get_order", "refund")
    max_steps = 50

    def work(self) -> str:
        self.failures: dict[str, int] = {}
        return super().work()

    def run_calls(self, calls: list[Json]) -> None:
        self.failed: set[str] = set()
        self.passed: set[str] = set()
        super().run_calls(calls)
        self.failures = self.carried() | {name: self.failures.get(name, 0) + 1 for name in self.failed}
        for name, count in self.failures.items():
            if count >= ATTEMPTS:
                raise CallError(f"{name} failed {count} times, and its outcome is unknown")

    def carried(self) -> dict[str, int]:
        """The counts that outlast this step, besides those of the tools that failed in it."""
        return {name: count for name, count in self.failures.items() if name not in self.passed}

    def outcome(self, call: Json) -> str:
        name = call["function"]["name"]
        try:
            result = self.execute(*self.parse(call))
        except CallError as error:
            self.failed.add(name)
            if not error.transient or error.wait > LONGEST_WAIT:
                return failure(error)
            time.sleep(max(error.wait, 0.2 * 2 ** self.failures.get(name, 0)))
            return json.dumps({"error": str(error), "outcome": "unknown", "advice": "safe to repeat"})
        self.passed.add(name)
        return json.dumps(result)


class Fragile(Sturdy):
    def carried(self) -> dict[str, int]:
        return {}


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
