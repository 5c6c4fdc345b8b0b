from dataclasses import replace
from typing import Literal

from pydantic import Field

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.exchange import Ability, Boundary
from faultkeep.faults.base import Context
from faultkeep.faults.replies.base import TurnFault


class BadToolCall(TurnFault):
    """The model's last tool call is wrong in one of the ways that real models get them wrong.

    A Messages reply that is not streamed cannot hold invalid JSON, so there `invalid_json` is passed over.
    """

    kind: Literal["bad_tool_call"] = "bad_tool_call"
    mode: Literal["unknown_tool", "invalid_json", "empty_id", "duplicate_id", "repeated", "wrong_stop_reason"] = Field(
        "unknown_tool",
        description="A tool that does not exist, arguments that are not JSON, no id, the call twice with one id "
        "or with two, or a stop reason that says the model has finished.",
    )

    nothing_to_change = "the reply had no tool call"

    def needs(self, boundary: Boundary) -> set[Ability]:
        extra = {"invalid_json": [Ability.RAW_ARGUMENTS], "wrong_stop_reason": [Ability.STOP_REASON]}
        return {Ability.INTERCEPT, *extra.get(self.mode, ())}

    def change(self, turn: ParsedReply, context: Context) -> ParsedReply:
        if not turn.calls:
            return turn
        if self.mode == "wrong_stop_reason":
            return turn.replace(stop="end")
        *others, call = turn.calls
        bad = {
            "unknown_tool": [replace(call, name=f"{call.name}_v2")],
            "invalid_json": [replace(call, arguments=call.arguments.replace('"', "'").replace("{", "{,", 1))],
            "empty_id": [replace(call, id="")],
            "duplicate_id": [call, call],
            "repeated": [call, replace(call, id=f"{call.id}x")],
        }[self.mode]
        return turn.replace(calls=(*others, *bad))
