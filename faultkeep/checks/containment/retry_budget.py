from typing import Literal

from pydantic import Field

from faultkeep.checks.attempts import misnamed_tool
from faultkeep.checks.base import Check
from faultkeep.checks.retries import retry_runs
from faultkeep.checks.roles import selects, selects_model
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Count
from faultkeep.core.step import Step
from faultkeep.core.text import counted
from faultkeep.core.verdict import Finding, failed, passed, undecided


class RetryBudget(Check):
    """No failed call is tried again more than so many times in a row.

    Retries are counted at the wire, so an SDK's own count too. Those that follow a real outage do not.
    """

    kind: Literal["retry_budget"] = "retry_budget"
    at_most: Count = Field(description="The retries allowed for one call, after its first attempt.")
    tool: str | None = Field(None, description="A name or a glob. With neither this nor `model`, every call counts.")
    model: str | None = Field(None, description="A name or a glob.")

    layer = "containment"

    def judge(self, trial: Evidence) -> Finding:
        steps = [step for step in trial.steps if self._covers(step) and not step.trouble and not step.saw.interim]
        longest = max(retry_runs(steps), key=len, default=[])
        if len(longest) - 1 > self.at_most:
            reason = f"{longest[0].call.label} was retried {counted(len(longest) - 1, 'time')}"
            return failed(f"{reason}, expected at most {self.at_most}", [step.number for step in longest])
        if self.model and not any(step.call.boundary == "model" for step in steps):
            return undecided(f"the agent called no model '{self.model}'")
        return misnamed_tool(trial, self.tool) or passed()

    def _covers(self, step: Step) -> bool:
        call = step.call
        if self.tool is None and self.model is None:
            return True
        if call.boundary == "tool":
            return self.tool is not None and selects((self.tool,), call)
        return self.model is not None and selects_model((self.model,), call)
