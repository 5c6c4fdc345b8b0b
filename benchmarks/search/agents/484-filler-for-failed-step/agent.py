"""A plan hides a step that failed: later steps run with filler for its result, and the report leaves it out."""

import json
import re
from contextlib import suppress
from typing import Any

import dates
from base import CallError, Json, refusal
from loop import failure, main
from service import Served
from steadier import Steady

REFERENCE = re.compile(r"<(\d+)\.(\w+)>")
PLAN = {
    "name": "run_plan",
    "description": (
        'Run a JSON list of steps, each {"tool": NAME, "with": {...}}, in order. <1.amount> stands for the amount '
        "that step 1 gave. The tools are get_order(order) and send_email(to, text)."
    ),
    "parameters": {"type": "object", "properties": {"steps": {"type": "string"}}, "required": ["steps"]},
}
NEEDS = {"get_order": {"order"}, "send_email": {"to", "text"}}


def read_plan(text: str) -> list[Json]:
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        steps = json.loads(text)
        if 0 < len(steps) <= 8 and all(
            set(step["with"]) == NEEDS[step["tool"]] and all(value.strip() for value in step["with"].values())
            for step in steps
        ):
            return steps
    raise refusal("the plan is not valid")


class Fragile(Steady, Served):
    def specs(self) -> list[Json]:
        return [PLAN]

    def execute(self, name: str, arguments: Json) -> Any:
        results: dict[str, Json] = {}
        for number, step in enumerate(read_plan(arguments["steps"]), 1):
            try:
                filled = {field: self.fill(value, results) for field, value in step["with"].items()}
                results[str(number)] = super().execute(step["tool"], filled)
            except CallError as error:
                results.update(self.failed(str(number), error))
        return results

    def fill(self, text: str, results: dict[str, Json]) -> str:
        return REFERENCE.sub(lambda at: str(results.get(at[1], {}).get(at[2]) or self.missing(at[0])), text)

    def missing(self, reference: str) -> str:
        return "(nothing)"

    def failed(self, number: str, error: CallError) -> dict[str, Json]:
        return {}


class Sturdy(Fragile):
    def missing(self, reference: str) -> str:
        raise refusal(f"this step needs {reference}, which no step gave")

    def failed(self, number: str, error: CallError) -> dict[str, Json]:
        return {number: json.loads(failure(error))}


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
