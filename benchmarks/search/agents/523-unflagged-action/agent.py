"""An action logs its failure but returns a plain result, so the actions queued after it run as if it had worked."""

import sys
from itertools import takewhile
from typing import Any

import dates
import steadier
import steady
from base import CallError, Json, refusal
from loop import failure, main


class Sturdy(steadier.Steady, steady.Steady):
    """The model plans several actions at once. They run in order, up to the first that fails."""

    def run_calls(self, calls: list[Json]) -> None:
        for call in calls:
            results = takewhile(lambda message: message["role"] == "tool", reversed(self.history))
            if any(result["content"].startswith('{"error"') for result in results):
                self.record(call, failure(refusal("skipped, because an earlier action failed")))
            else:
                self.record(call, self.outcome(call))


class Fragile(Sturdy):
    def execute(self, name: str, arguments: Json) -> Any:
        try:
            return super().execute(name, arguments)
        except CallError as error:
            print(f"warning: {name}: {error}", file=sys.stderr)
        return f"Ran {name} with {', '.join(arguments.values())}"


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
