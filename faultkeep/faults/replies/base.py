"""What faults on a model's words share."""

from abc import abstractmethod
from typing import ClassVar

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import parsed_object
from faultkeep.core.exchange import Call, Forward, Reply
from faultkeep.faults.base import Context, Fault
from faultkeep.protocols.model import ModelProtocol


class TurnFault(Fault):
    """The model answers, and the agent gets another well-formed reply: text and tool calls, with no reasoning."""

    boundaries = ("model",)
    nothing_to_change: ClassVar[str] = "the reply had no text"

    @abstractmethod
    def change(self, turn: ParsedReply, context: Context) -> ParsedReply: ...

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        events = await reply.read()
        turn = call.outcome(reply, events)
        if turn.ok and isinstance(call.wire, ModelProtocol) and (changed := self.change(turn, context)) != turn:
            if edited := call.wire.edit_reply(reply, events, changed, parsed_object(call.request.body)):
                return edited
            context.miss("a reply in this protocol cannot show the change")
        else:
            context.miss(self.nothing_to_change if turn.ok else "the model gave no reply to change")
        return reply.with_events(events)
