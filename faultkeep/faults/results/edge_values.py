from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json, is_number
from faultkeep.faults.base import Context
from faultkeep.faults.corruption import homoglyphs
from faultkeep.faults.results.base import ValueFault, slots

_EXTREMES = (-1, 2**31, 2**53 + 1, -(2**63))
_LONG = 10_000


class EdgeValues(ValueFault):
    """The result keeps its shape, and holds values that code seldom expects."""

    kind: Literal["edge_values"] = "edge_values"
    mode: Literal["nulls", "homoglyphs", "numbers", "lengths"] = Field(
        "nulls", description="Nulls, look-alike letters, negative or huge numbers, or texts of 10,000 characters."
    )
    field: str | None = Field(None, description="The field to change. By default, all that fit.")

    nothing_to_change = "the result had no value of the kind to change"

    def change_prose(self, text: str, context: Context) -> str:
        return text if self.field or self.mode == "nulls" else str(self._edge(text, context))

    def alter(self, value: Json, context: Context) -> Json:
        for parent, key in slots(value, self.field):
            parent[key] = self._edge(parent[key], context)
        return value

    def _edge(self, value: Json, context: Context) -> Json:
        if self.mode == "nulls":
            return None
        if self.mode == "numbers":
            return context.chance.choice(_EXTREMES) if is_number(value) else value
        if not isinstance(value, str):
            return value
        return homoglyphs(value) if self.mode == "homoglyphs" else value.ljust(_LONG, value[-1:] or "x")
