from dataclasses import replace
from typing import Literal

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

    nothing_to_change = "the reply was empty"

    def change(self, turn: ParsedReply, context: Context) -> ParsedReply:
        if not turn.calls:
            return turn.replace(text=turn.text[: len(turn.text) // 2], stop="length") if turn.text else turn
        *whole, last = turn.calls
        return turn.replace(
            calls=(*whole, replace(last, arguments=last.arguments[: inside_last_value(last.arguments)])), stop="length"
        )
