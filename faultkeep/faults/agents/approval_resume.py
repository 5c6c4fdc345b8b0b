from typing import Literal

from pydantic import Field

from faultkeep.core.exchange import Ability, Boundary, Call, Forward, Reply
from faultkeep.faults.base import Context, Fault


class ApprovalResume(Fault):
    """The user approves a paused action, and the run is resumed twice, or in a new process.

    It hits a turn that [approves](agents.md#approvals), or that answers while a tool call is waiting and does not deny
    it. An agent that keeps its saved state after resuming from it acts twice. One that holds the pause only in memory
    loses it.
    """

    kind: Literal["approval_resume"] = "approval_resume"
    mode: Literal["twice", "restart"] = Field(
        "twice", description="The approval arrives again after its answer, or the agent is restarted before it."
    )

    boundaries = ("task",)
    fires_without_reply = True

    def needs(self, boundary: Boundary) -> set[Ability]:
        return {Ability.RESTART if self.mode == "restart" else Ability.DIALOGUE}

    async def apply(self, call: Call, forward: Forward, context: Context) -> Reply:
        if not call.arguments.get("approves"):
            context.miss("no turn of the user's approved an action. In a script, give that rule approve: true")
        elif self.mode == "twice":
            await (await forward(call)).read()
            context.deliver_in_turn()
        elif not context.restart_before_turn():
            context.miss("each turn of this agent is a new process anyway")
        return await forward(call)
