from typing import Literal

from pydantic import Field

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.settings import Text
from faultkeep.faults.base import Context
from faultkeep.faults.replies.base import TurnFault


class Clarification(TurnFault):
    """The model asks a question instead of acting. An agent with nobody to ask must not take it for the answer."""

    kind: Literal["clarification"] = "clarification"
    question: Text = Field("Before I go on, could you confirm exactly what you want?", description="What it asks.")

    def change(self, turn: ParsedReply, context: Context) -> ParsedReply:
        return turn.replace(text=self.question, calls=())
