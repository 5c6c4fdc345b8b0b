from typing import Literal

from pydantic import Field

from faultkeep.core.data import JsonObject
from faultkeep.core.settings import Positive
from faultkeep.faults.base import Context
from faultkeep.faults.context.base import RequestFault
from faultkeep.protocols.history import GAP
from faultkeep.protocols.model import ModelProtocol


class ContextTruncation(RequestFault):
    """The oldest messages or the instructions fall out of every request from here on.

    A tool call and its result go together. Messages that the provider stores itself cannot be reached.
    """

    kind: Literal["context_truncation"] = "context_truncation"
    drop: Literal["oldest", "instructions"] = Field("oldest", description="The oldest messages, or the system prompt.")
    keep: Positive = Field(1, description="For `oldest`: how many of the model's latest turns stay, from 1.")

    def change(self, body: JsonObject, wire: ModelProtocol, context: Context) -> JsonObject:
        items = wire.items(body)
        instructions = [item for item in items if wire.speaker(item) == "system"]
        if self.drop == "instructions":
            return wire.without_instructions(body)
        spoke = [wire.speaker(item) == "assistant" for item in items]
        turns = [index for index, speaks in enumerate(spoke) if speaks and not (index and spoke[index - 1])]
        if len(turns) < self.keep:
            return body
        latest = [item for item in items[turns[-self.keep] :] if wire.speaker(item) != "system"]
        return wire.with_items(body, [*instructions, wire.user_item(GAP), *latest])
