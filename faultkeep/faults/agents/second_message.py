from typing import Annotated, Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.core.settings import Text
from faultkeep.faults.base import Context, Fault


class SecondMessage(Fault):
    """While a call is open, the user writes again in the same session, and still waits for the first answer.

    The agent may queue the message, take it into the turn, or turn it away. The second answer is not read for claims.
    One that lets the newer message replace the older drops a request without a word, one with no lock mixes the two
    turns, and one that looks for messages only after a tool call loses any that comes during its last reply. One with
    room for a single waiting message loses the first of two.
    A command or a Python function gets the message in a second process.
    """

    kind: Literal["second_message"] = "second_message"
    say: Text | Annotated[tuple[Text, ...], Field(min_length=1)] = Field(
        "Are you still there?", description="The message, or a list, of which one comes at each call from then on."
    )

    boundaries = ("tool", "model")
    fires_without_reply = True

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.INTERCEPT, Ability.DIALOGUE}

    @property
    def _messages(self) -> tuple[str, ...]:
        return (self.say,) if isinstance(self.say, str) else self.say

    def usual_times(self) -> int:
        return len(self._messages)

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        events = await reply.read()
        if not await context.interject(self._messages[context.firings % len(self._messages)]):
            context.miss("the agent had answered already")
        return reply.with_events(events)
