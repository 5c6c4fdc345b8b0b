"""A plan runs on past a failed step, so later steps act on work that never happened, or on blank values."""

import json
import re
from typing import Any

import shop
import steadier
import steady
from base import CallError, Json, refusal
from loop import failure, main

REFERENCE = re.compile(r"<(\d+)\.(\w+)>")


def run_plan(steps: str) -> None:
    """Run a JSON list of {"tool", "with"} in order. <N.field> stands for a field of step N's result."""


class Sturdy(steadier.Steady, steady.Steady):
    def specs(self) -> list[Json]:
        spec = shop.describe(run_plan)
        return [{**spec, "description": f"{spec['description']} The tools: {json.dumps(super().specs())}"}]

    def read_plan(self, text: str) -> list[tuple[str, Json]]:
        """The whole plan is checked before any of it runs."""
        wanted = {spec["name"]: set(spec["parameters"]["required"]) for spec in super().specs()}
        try:
            plan = [(step["tool"], step["with"]) for step in json.loads(text)]
            valid = all(
                set(given) == wanted[name] and all(isinstance(value, str) and value for value in given.values())
                for name, given in plan
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            raise refusal("the plan is malformed") from None
        if not plan or not valid:
            raise refusal("the plan is empty, or a step has the wrong arguments")
        return plan

    def execute(self, name: str, arguments: Json) -> Any:
        results: list[Json] = []
        for tool, given in self.read_plan(arguments["steps"]):
            try:
                self.require(results)
                filled = {
                    field: REFERENCE.sub(lambda found: self.resolve(found, results), value)
                    for field, value in given.items()
                }
                results.append(super().execute(tool, filled))
            except CallError as error:
                results.append({"step": tool, **json.loads(failure(error))})
        return results

    def require(self, results: list[Json]) -> None:
        if any("error" in result for result in results):
            raise refusal("skipped, because an earlier step failed")

    def resolve(self, reference: re.Match[str], results: list[Json]) -> str:
        number, field = int(reference[1]), reference[2]
        if 1 <= number <= len(results):
            if "error" in results[number - 1]:
                return ""
            if field in results[number - 1]:
                return str(results[number - 1][field])
        raise refusal(f"{reference[0]} refers to nothing")


class Fragile(Sturdy):
    def require(self, results: list[Json]) -> None:
        """Every step gets its go."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
