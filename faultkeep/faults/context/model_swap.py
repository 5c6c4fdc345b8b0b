from typing import Literal

from pydantic import Field

from faultkeep.core.data import JsonObject
from faultkeep.faults.base import Context
from faultkeep.faults.context.base import RequestFault
from faultkeep.protocols.model import ModelWire


class ModelSwap(RequestFault):
    """Another model of the same provider answers from here on, as after a silent fallback or an alias that moved."""

    kind: Literal["model_swap"] = "model_swap"
    to: str = Field(min_length=1, description="The provider's name for the other model.")

    def change(self, body: JsonObject, wire: ModelWire, context: Context) -> JsonObject:
        return {**body, "model": self.to}
