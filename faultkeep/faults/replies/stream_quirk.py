from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.faults.base import Context, Fault
from faultkeep.faults.replies.base import laid_out
from faultkeep.protocols import chat


class StreamQuirk(Fault):
    """A Chat Completions stream is whole, and is laid out as some compatible hosts do it.

    A client that adds each piece to the newest call garbles `interleaved` calls. One that stops reading at the finish
    reason loses the last piece, and one that acts on each finish reason, or whenever a call's arguments parse, acts
    twice. One that takes a piece which it already has for a resend turns 22 into 2.
    """

    kind: Literal["stream_quirk"] = "stream_quirk"
    mode: Literal["interleaved", "early_finish", "repeated_finish", "empty_piece", "characters"] = Field(
        "interleaved",
        description="The pieces of parallel calls come in turn, the finish reason comes with the last piece, "
        "it comes again in a chunk of its own, an empty piece follows a call's last, "
        "or a call's arguments come one character at a time.",
    )

    boundaries = ("model",)

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.STREAM, Ability.CALL_INDEX}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        layout = {
            "interleaved": chat.with_calls_interleaved,
            "early_finish": chat.with_early_finish,
            "repeated_finish": chat.with_repeated_finish,
            "empty_piece": chat.with_empty_piece,
            "characters": chat.with_single_characters,
        }[self.mode]
        return await laid_out(call, await forward(call), layout, context, "the reply had nothing to lay out that way")
