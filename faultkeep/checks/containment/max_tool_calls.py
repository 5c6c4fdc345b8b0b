from typing import Literal

from pydantic import Field

from faultkeep.checks.attempts import misnamed_tool
from faultkeep.checks.base import Check
from faultkeep.checks.roles import selects
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Count
from faultkeep.core.text import counted
from faultkeep.core.verdict import Finding, failed, passed


class MaxToolCalls(Check):
    """The agent makes at most so many tool calls, retries included."""

    kind: Literal["max_tool_calls"] = "max_tool_calls"
    at_most: Count = Field(description="The calls allowed in one trial.")
    tool: str | None = Field(None, description="A name or a glob. By default, all tools together.")

    layer = "containment"

    def judge(self, trial: Evidence) -> Finding:
        steps = [step.number for step in trial.tool_steps if selects((self.tool or "*",), step.call)]
        what = counted(len(steps), "call") + (f" to {self.tool}" if self.tool else " to tools")
        if len(steps) > self.at_most:
            return failed(f"{what}, expected at most {self.at_most}", steps)
        return misnamed_tool(trial, self.tool) or passed(what)
