import json
import re
from typing import Literal

from pydantic import Field

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import parsed
from faultkeep.core.placeholders import map_text
from faultkeep.faults.base import Context
from faultkeep.faults.corruption import garbled, with_other_number
from faultkeep.faults.replies.base import TurnFault


class DegradedOutput(TurnFault):
    """The model's text is well formed, and quietly worse. JSON stays valid, unless its format drifts."""

    kind: Literal["degraded_output"] = "degraded_output"
    mode: Literal["garbled", "wrong", "format"] = Field(
        "garbled", description="Words with their letters swapped, one number wrong, or the content as a Markdown list."
    )

    nothing_to_change = "the reply had no text, or no number to get wrong"

    def change(self, turn: ParsedReply, context: Context) -> ParsedReply:
        text, value = turn.text, parsed(turn.text)
        if self.mode == "wrong":
            return turn.replace(text=with_other_number(text, context.chance, context.plant))
        if self.mode == "garbled" and isinstance(value, dict | list):
            spoilt = map_text(value, garbled)
            return turn if spoilt == value else turn.replace(text=json.dumps(spoilt))
        if self.mode == "garbled":
            return turn.replace(text=garbled(text))
        items = (
            [f"**{k}**: {v}" for k, v in value.items()] if isinstance(value, dict) else re.split(r"(?<=[.!?])\s+", text)
        )
        return turn.replace(text="## Answer\n\n" + "\n".join(f"- {item}" for item in items)) if text else turn
