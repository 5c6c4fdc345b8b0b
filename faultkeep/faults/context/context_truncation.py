from typing import Literal

from pydantic import Field

from faultkeep.core.data import JsonObject
from faultkeep.core.settings import Positive
from faultkeep.faults.base import Context
from faultkeep.faults.context.base import RequestFault
from faultkeep.protocols.history import History
from faultkeep.protocols.model import ModelProtocol


class ContextTruncation(RequestFault):
    """The oldest messages or the instructions fall out of every request from here on.

    A tool call and its result go together. Messages that the provider stores itself cannot be reached.
    """

    kind: Literal["context_truncation"] = "context_truncation"
    drop: Literal["oldest", "instructions"] = Field("oldest", description="The oldest messages, or the system prompt.")
    keep: Positive = Field(1, description="For `oldest`: how many of the model's latest turns stay, from 1.")

    def change(self, body: JsonObject, wire: ModelProtocol, context: Context) -> JsonObject:
        if self.drop == "instructions":
            return wire.without_instructions(body)
        history = History(wire, body)
        start = history.turns[-self.keep] if len(history.turns) >= self.keep else 0
        return history.request(history.entries[start:]) if start else body
