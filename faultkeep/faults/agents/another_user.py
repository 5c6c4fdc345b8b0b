from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.core.settings import Text
from faultkeep.faults.base import Context, Fault


class AnotherUser(Fault):
    """While a call is open, someone else writes to the service, with a `${session}` of their own.

    A service that keeps the current session, history or run in one place mixes the two, or drops the first.
    `isolates_sessions` catches the one, and `task_done` the other. The stranger's answer is not read for claims, and
    any write that their message brings about counts as the agent's.
    """

    kind: Literal["another_user"] = "another_user"
    say: Text = Field("Hello, who am I talking to?", description="Their message.")

    boundaries = ("tool", "model")
    fires_without_reply = True

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.INTERCEPT, Ability.USERS}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        reply = await forward(call)
        events = await reply.read()
        if not await context.interject(self.say, stranger=True):
            context.miss("the agent had answered already")
        return reply.with_events(events)
