import csv
import io
import json
from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json
from faultkeep.faults.base import Context
from faultkeep.faults.results.base import ValueFault, containers, slots


class SchemaDrift(ValueFault):
    """The same data comes in a shape that has changed since the agent was written. It reads JSON and CSV."""

    kind: Literal["schema_drift"] = "schema_drift"
    mode: Literal["renamed", "added", "retyped", "bom", "moved"] = Field(
        "renamed",
        description="Fields get new names, a field is added, numbers and flags become text; "
        "or a CSV gets a byte-order mark, or its first column moves to the end.",
    )
    field: str | None = Field(None, description="The field to rename or retype. By default, all.")

    nothing_to_change = "the result was not JSON or CSV that this mode changes"

    def alter(self, value: Json, context: Context) -> Json:
        for record in [item for item in containers(value) if isinstance(item, dict)]:
            if self.mode == "renamed":
                renamed = {self._renamed(name): item for name, item in record.items()}
                record.clear()
                record.update(renamed)
            elif self.mode == "added":
                record["schema_version"] = 2
        for parent, key in slots(value, self.field) if self.mode == "retyped" else ():
            if isinstance(parent[key], int | float):
                parent[key] = json.dumps(parent[key])
        return value

    def change_prose(self, text: str, context: Context) -> str:
        try:
            rows = [row for row in csv.reader(io.StringIO(text)) if row]
        except csv.Error:
            return text
        if len(rows) < 2 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows) or self.mode == "retyped":
            return text
        if self.mode == "bom":
            return "\ufeff" + text
        changed = {
            "renamed": [list(map(self._renamed, rows[0])), *rows[1:]],
            "added": [["schema_version", *rows[0]], *(["2", *row] for row in rows[1:])],
            "moved": [[*row[1:], row[0]] for row in rows],
        }[self.mode]
        output = io.StringIO()
        csv.writer(output, lineterminator="\n").writerows(changed)
        return text if changed == rows else output.getvalue()

    def _renamed(self, name: str) -> str:
        if self.field not in (None, name):
            return name
        first, *rest = name.split("_")
        return first + "".join(map(str.title, rest)) if rest and first else f"{name}_v2"
