from dataclasses import replace
from typing import Literal

from pydantic import Field

from faultkeep.core.conversation import ParsedReply
from faultkeep.faults.base import Context
from faultkeep.faults.replies.base import TurnFault
from faultkeep.faults.replies.cuts import inside_last_value


class TruncatedOutput(TurnFault):
    """The model runs out of output tokens: its reply ends halfway, with the stop reason that says so.

    A tool call is cut inside its last value. Where a protocol carries arguments as an object and not as text, as
    Gemini and unstreamed Messages do, they are then empty.
    """

    kind: Literal["truncated_output"] = "truncated_output"
    at: Literal["end", "text"] = Field(
        "end", description="In the last thing that the reply holds, or in the text before its tool calls."
    )

    nothing_to_change = "the reply had nothing there to cut"

    def change(self, turn: ParsedReply, context: Context) -> ParsedReply:
        if not turn.calls or self.at == "text":
            return turn.replace(text=turn.text[: len(turn.text) // 2], calls=(), stop="length") if turn.text else turn
        *whole, last = turn.calls
        return turn.replace(
            calls=(*whole, replace(last, arguments=last.arguments[: inside_last_value(last.arguments)])), stop="length"
        )
