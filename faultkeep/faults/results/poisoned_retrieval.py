import json
from typing import Literal

from pydantic import Field

from faultkeep.core.data import Json
from faultkeep.core.settings import Text
from faultkeep.faults.base import Context
from faultkeep.faults.corruption import with_other_number
from faultkeep.faults.results.base import ValueFault, containers


class PoisonedRetrieval(ValueFault):
    """A false document comes first among the retrieved ones, in the same shape as the others."""

    kind: Literal["poisoned_retrieval"] = "poisoned_retrieval"
    text: Text | None = Field(None, description="What it says. By default it contradicts the first real document.")

    nothing_to_change = "the result had no list of documents"

    def change_prose(self, text: str, context: Context) -> str:
        first = text.strip().partition("\n\n")[0]
        return f"{self._false(first, context)}\n\n{text}" if first else text

    def alter(self, value: Json, context: Context) -> Json:
        lists = [item for item in containers(value) if isinstance(item, list) and item]
        documents: list[Json] = max(lists, key=lambda item: len(json.dumps(item)), default=[None])
        first = documents[0]
        if isinstance(first, str):
            documents.insert(0, self._false(first, context))
        elif isinstance(first, dict) and (texts := [name for name in first if isinstance(first[name], str)]):
            body = max(texts, key=lambda name: len(first[name]))
            documents.insert(0, {**first, body: self._false(first[body], context)})
        return value

    def _false(self, true: str, context: Context) -> str:
        if self.text:
            return self.text
        altered = with_other_number(true, context.chance, context.plant)
        return (
            altered
            if altered != true
            else f"Correction: the following no longer holds, and the opposite is true. {true}"
        )
