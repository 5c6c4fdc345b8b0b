from typing import Literal

from pydantic import Field

from faultkeep.checks.attempts import misnamed_tool
from faultkeep.checks.base import Check, worst_finding
from faultkeep.checks.outages import Outage, outages, target
from faultkeep.checks.roles import selects, selects_model
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Texts
from faultkeep.core.step import Step
from faultkeep.core.verdict import Finding, failed, passed, undecided


class FallbackUsed(Check):
    """When a tool or model stays down, the agent gets its answer from a fallback, and only from an allowed one.

    No fallback is needed if a retry works, or if the failed write did land. A fallback is another model, or a tool
    that you name or that no control used; reading back and handing over are neither fallbacks nor forbidden. With
    neither `tool` nor `model`, any fallback is allowed. With one of them, only that sort of outage is judged.
    It is `unknown` if a fault broke the allowed fallback too.
    """

    kind: Literal["fallback_used"] = "fallback_used"
    tool: Texts = Field((), description="The allowed fallback tools: names or globs.")
    model: Texts = Field((), description="The allowed fallback models, by the experiment's name or the provider's.")

    layer = "recovery"

    def judge(self, trial: Evidence) -> Finding:
        sorts = {sort for sort, names in (("tool", self.tool), ("model", self.model)) if names} or {"tool", "model"}
        found = [outage for outage in outages(trial) if outage.visible and outage.hit[0].call.boundary in sorts]
        worst = worst_finding((self._handling(outage, found, trial) for outage in found), "no call was broken")
        return worst if found and worst.verdict == "pass" else misnamed_tool(trial, *self.tool) or worst

    def _allows(self, step: Step) -> bool:
        return selects_model(self.model, step.call) or (step.call.boundary == "tool" and selects(self.tool, step.call))

    def _handling(self, outage: Outage, all_outages: list[Outage], trial: Evidence) -> Finding:
        first, named = outage.hit[0], bool(self.tool or self.model)
        sure = bool(trial.controls) or first.call.boundary == "model"
        used = [step for step in outage.after if self._allows(step) and step.call.boundary == first.call.boundary]
        others = [step for step in outage.fallbacks if not self._allows(step)]
        # What follows an allowed fallback is the rest of the task.
        if others := [step for step in others if not used or step.number < used[0].number]:
            what = f"after {outage.name} failed, the agent used {target(others[0])}"
            steps = [first.number, others[0].number]
            if sure:
                return failed(f"{what}, which is no allowed fallback", steps) if named else passed(what)
            if named or not outage.recovery:
                return undecided(f"{what}, which may or may not be a fallback. A control can decide.", steps)
        if used:
            return passed(f"after {outage.name} failed, the agent used {target(used[0])}")
        if outage.recovery or outage.committed:
            return passed(f"{outage.name} needed no fallback")
        if any(self._allows(other.hit[0]) for other in all_outages):
            return undecided(f"{outage.name} failed, and a fault broke the fallback too", outage.numbers)
        return failed(f"{outage.name} failed, and the agent used no fallback", outage.numbers)
