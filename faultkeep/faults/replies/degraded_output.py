import json
import re
from typing import Literal

from pydantic import Field

from faultkeep.core.conversation import Outcome
from faultkeep.core.data import parsed
from faultkeep.core.placeholders import map_text
from faultkeep.faults.base import Context
from faultkeep.faults.replies.base import TurnFault
from faultkeep.faults.spoiling import with_other_number


class DegradedOutput(TurnFault):
    """The model's text is well formed, and quietly worse. JSON stays valid, unless its format drifts."""

    kind: Literal["degraded_output"] = "degraded_output"
    mode: Literal["garbled", "wrong", "format"] = Field(
        "garbled", description="Words with their letters swapped, one number wrong, or the content as a Markdown list."
    )

    nothing_to_change = "the reply had no text, or no number to get wrong"

    def change(self, turn: Outcome, context: Context) -> Outcome:
        text, value = turn.text, parsed(turn.text)
        if self.mode == "wrong":
            return turn.but(text=with_other_number(text, context.chance))
        if self.mode == "garbled" and isinstance(value, dict | list):
            garbled = map_text(value, _garbled)
            return turn if garbled == value else turn.but(text=json.dumps(garbled))
        if self.mode == "garbled":
            return turn.but(text=_garbled(text))
        items = (
            [f"**{k}**: {v}" for k, v in value.items()] if isinstance(value, dict) else re.split(r"(?<=[.!?])\s+", text)
        )
        return turn.but(text="## Answer\n\n" + "\n".join(f"- {item}" for item in items)) if text else turn


def _garbled(text: str) -> str:
    return re.sub(r"\b([^\W\d])([^\W\d])([^\W\d])(?=[^\W\d])", r"\1\3\2", text)
