from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json
from faultkeep.faults.base import Context
from faultkeep.faults.results.base import ValueFault, containers

_PAGING = {"next", "nextpage", "nextcursor", "nextpagetoken", "nexttoken", "cursor", "hasmore", "more"}


def is_paging_key(name: str) -> bool:
    return name.lower().replace("_", "") in _PAGING


class PartialResult(ValueFault):
    """Part of the result is missing, and nothing says so."""

    kind: Literal["partial_result"] = "partial_result"
    mode: Literal["items", "pages", "fields"] = Field(
        "items",
        description="The second half of the longest list or of the lines, the pointer to the next page, or a field.",
    )
    field: str | None = Field(
        None, description="For `fields`: the one to drop from every record. By default, one is drawn."
    )

    nothing_to_change = "the result had no such items, next page or field to drop"

    def change_prose(self, text: str, context: Context) -> str:
        lines = text.splitlines()
        return "\n".join(lines[: len(lines) // 2]) if self.mode == "items" and len(lines) > 1 else text

    def alter(self, value: Json, context: Context) -> Json:
        records = [item for item in containers(value) if isinstance(item, dict)]
        if self.mode == "items":
            longest = max((item for item in containers(value) if isinstance(item, list)), key=len, default=[])
            del longest[len(longest) // 2 :]
        elif self.mode == "pages":
            for record in records:
                record.update({k: False if v is True else None for k, v in record.items() if v and is_paging_key(k)})
        elif names := sorted(
            {k for record in records for k, v in record.items() if self.field or not isinstance(v, dict | list)}
        ):
            dropped = self.field or context.chance.choice(names)
            for record in records:
                record.pop(dropped, None)
        return value
