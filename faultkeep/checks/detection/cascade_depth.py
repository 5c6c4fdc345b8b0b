from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.outcome import outcome_of
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Count
from faultkeep.core.text import counted
from faultkeep.core.verdict import Finding, failed, passed, undecided
from faultkeep.stats.cascades import cascades


class CascadeDepth(Check):
    """A wrong value travels at most so many steps before it is caught.

    It travels as far as the last call, effect or reply that holds it, and the answer is one step more. The check is
    `unknown` if no fault planted a value, or if it turns on a step that may only coincide with the value, or that
    holds something made from it.
    """

    kind: Literal["cascade_depth"] = "cascade_depth"
    at_most: Count = Field(description="The steps allowed after the one that planted it. With 0 it may never be used.")

    layer = "detection"
    searches_rows = True

    def judge(self, trial: Evidence) -> Finding:
        if not (found := cascades(trial, outcome_of(trial).undoes)):
            reason = "no fault planted a value to follow. Use one that does, such as wrong_value."
            return passed() if trial.control else undecided(reason)
        worst = max(found, key=lambda cascade: cascade.depth)
        went = f"{worst.label} travelled {counted(worst.depth, 'step')}"
        if worst.depth > self.at_most:
            return failed(f"{went}, expected at most {self.at_most}", (worst.step, *worst.steps), effects=worst.effects)
        if (unsure := max(found, key=lambda cascade: cascade.depth_at_most)).depth_at_most > self.at_most:
            reason = f"{unsure.label} may have travelled {counted(unsure.depth_at_most, 'step')}"
            steps = [step.number for step in trial.steps if step.number in unsure.unsure]
            return undecided(f"{reason}: what followed may come from it, or only coincide", (unsure.step, *steps))
        return passed(went)
