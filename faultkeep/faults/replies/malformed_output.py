from typing import Literal

from pydantic import Field

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import parsed
from faultkeep.faults.base import Context
from faultkeep.faults.corruption import broken_json
from faultkeep.faults.replies.base import TurnFault


class MalformedOutput(TurnFault):
    """The model's structured output no longer parses. A reply that is not JSON is passed over."""

    kind: Literal["malformed_output"] = "malformed_output"
    mode: Literal["broken_json", "fenced", "chatty"] = Field(
        "broken_json", description="Invalid JSON, or valid JSON inside a Markdown fence or after a sentence."
    )

    nothing_to_change = "the reply was not JSON"

    def change(self, turn: ParsedReply, context: Context) -> ParsedReply:
        if not isinstance(parsed(turn.text), dict | list):
            return turn
        forms = {"fenced": f"```json\n{turn.text}\n```", "chatty": f"Sure! Here is the result:\n{turn.text}"}
        return turn.replace(text=forms.get(self.mode) or broken_json(turn.text))
