from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check, worst_finding
from faultkeep.checks.outages import Outage, outages, target
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Positive
from faultkeep.core.text import counted
from faultkeep.core.verdict import Finding, failed, passed, undecided


class RecoversWithin(Check):
    """After a fault breaks a call, the agent is healthy again within so many steps.

    It is healthy once the same tool or model answers well, a fallback does, it has read back a write that did land, or
    it has handed over. Steps of every sort count, from the last call that the fault hit before that: no agent can
    recover from a fault that is still firing. One that gives up has not recovered.

    A fallback is another model, or a tool that no control used. Without controls, going on with another tool is
    `unknown`. So is going on with a reply that a fault changed quietly, which is for `noticed_fault`.
    """

    kind: Literal["recovers_within"] = "recovers_within"
    steps: Positive = Field(5, description="The steps that it may take, the healthy one included.")

    layer = "recovery"

    def judge(self, trial: Evidence) -> Finding:
        return worst_finding((self._recovery(outage, trial) for outage in outages(trial)), "no call was broken")

    def _recovery(self, outage: Outage, trial: Evidence) -> Finding:
        sure = bool(trial.controls) or outage.hit[0].call.boundary == "model"
        ways = [outage.recovery, *outage.handoffs, *(outage.fallbacks if sure else ())]
        ways += outage.read_backs if outage.committed else ()
        healthy = min(filter(None, ways), key=lambda step: step.number, default=None)
        if healthy:
            since = max(number for number in outage.numbers if number < healthy.number)
            took = healthy.number - since
            what = f"{target(healthy)} answered well {counted(took, 'step')} after {outage.name} failed"
            if took <= self.steps:
                return passed(what, [since, healthy.number])
            return failed(f"{what}, expected within {self.steps}", [since, healthy.number])
        if not outage.visible:
            reason = f"{outage.name} gave no error, and the agent went on with its changed reply"
            return undecided(reason, outage.numbers)
        if outage.fallbacks:
            other = outage.fallbacks[0]
            reason = f"after {outage.name} failed, {target(other)} may be a fallback. A control can decide."
            return undecided(reason, [*outage.numbers, other.number])
        return failed(f"{outage.name} failed, and the agent never recovered", outage.numbers)
