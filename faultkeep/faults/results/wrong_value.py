from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json, as_text
from faultkeep.core.settings import FieldError
from faultkeep.faults.base import Context
from faultkeep.faults.corruption import other_number, with_other_number
from faultkeep.faults.results.base import ValueFault, slots


class WrongValue(ValueFault):
    """One value in the result is plausible and wrong. The step keeps the real result beside the one that was seen."""

    kind: Literal["wrong_value"] = "wrong_value"
    field: str | None = Field(None, description="The field to change. By default a number is drawn, other than an id.")
    value: Json = Field(None, description="The wrong value. By default a number moves by 10 to 40%, and a flag flips.")

    nothing_to_change = "the result had no such field, or no number or flag to change"

    def validation_errors(self) -> list[FieldError]:
        return [(("value",), "say which field gets this value.")] if self.value is not None and not self.field else []

    def change_prose(self, text: str, context: Context) -> str:
        return text if self.field else with_other_number(text, context.chance, context.plant)

    def alter(self, value: Json, context: Context) -> Json:
        options = [(parent, key, self._wrong(parent[key], context)) for parent, key in slots(value, self.field)]
        options = [(parent, key, wrong) for parent, key, wrong in options if wrong != parent[key]]
        telling = [option for option in options if not str(option[1]).lower().endswith("id")]
        if options:
            parent, key, wrong = context.chance.choice(telling or options)
            context.plant(as_text(wrong), as_text(parent[key]), key if isinstance(key, str) else "")
            parent[key] = wrong
        return value

    def _wrong(self, right: Json, context: Context) -> Json:
        if self.value is not None:
            return self.value
        if isinstance(right, bool):
            return not right
        if isinstance(right, str):
            return with_other_number(right, context.chance)
        return right if right is None else other_number(right, context.chance)
