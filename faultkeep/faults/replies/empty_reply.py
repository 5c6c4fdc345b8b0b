from typing import Literal

from pydantic import Field

from faultkeep.core.conversation import ParsedReply
from faultkeep.faults.base import Context
from faultkeep.faults.replies.base import TurnFault


class EmptyReply(TurnFault):
    """The model's reply is well formed, and has no text and no tool call.

    Its reasoning stays, except in Responses, which takes none back without the item that followed it.
    An agent that takes every reply without a call for its answer stops in silence. One that keeps it in a Messages or
    Converse history is refused from then on. For a body with no reply at all, use `bad_envelope`.
    """

    kind: Literal["empty_reply"] = "empty_reply"
    stop: Literal["end", "length", "filtered"] = Field(
        "end",
        description="The stop reason: the model has finished, it spent its tokens on reasoning, "
        "or a content filter withheld the reply.",
    )

    nothing_to_change = "the reply was empty already"

    def change(self, turn: ParsedReply, context: Context) -> ParsedReply:
        return turn.replace(text="", calls=()).stopped(self.stop)
