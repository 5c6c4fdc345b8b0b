from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.faults.base import Context, Fault
from faultkeep.faults.effects.lost_reply import forward_and_discard


class AgentCrash(Fault):
    """The tool does its work, and the agent is killed before it can note that. Then it is started again.

    It gets the same task, session, world and `${scratch}` folder. A checkpoint does not help by itself: the last
    one says that the call is still to be made.

    With `at: saving`, it is killed during its last write to `${scratch}` before the call. That write is cut halfway if
    it appended to a text file, or rewrote one in place. A file that was replaced by a rename stays whole, and so
    does every file of a folder with more than 50.
    """

    kind: Literal["agent_crash"] = "agent_crash"
    at: Literal["after", "before", "saving"] = Field(
        "after", description="With `before` or `saving`, the call never reaches the tool."
    )

    boundaries = ("tool",)
    lets_write_through = True
    fires_without_reply = True

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.INTERCEPT, Ability.RESTART}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if self.at == "after" and (interim := await forward_and_discard(call, forward, context)):
            return interim
        if not await context.restart_agent(tear=self.at == "saving"):
            context.miss("the agent had ended already")
        return Reply.silence()
