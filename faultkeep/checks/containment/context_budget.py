from typing import Literal

from pydantic import Field

from faultkeep.checks.limits import LimitCheck
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Count, Share
from faultkeep.core.verdict import Finding, failed, undecided
from faultkeep.stats.usage import measure_steps, model_of


class ContextBudget(LimitCheck):
    """No request to a model is larger than allowed, even one that the provider refused.

    For `share`, a model's window comes from `context_window` under the file's `prices`, then from the table that ships
    with genai-prices. With a model that neither has, the check is `unknown`.
    """

    kind: Literal["context_budget"] = "context_budget"
    at_most: Count | None = Field(None, description="The input tokens allowed in one request.")
    share: Share | None = Field(None, description="The part of the context window allowed, from 0 to 1.")

    limits = ("share", "at_most", "factor")
    needs_model = True

    def amount(self, trial: Evidence) -> float:
        return max(one.context_tokens or 0 for one in measure_steps(trial))

    def describe(self, amount: float) -> str:
        return f"a request of {int(amount)} tokens"

    def steps_over(self, trial: Evidence, limit: float) -> list[int]:
        return [one.step for one in measure_steps(trial) if (one.context_tokens or 0) > limit]

    def judge(self, trial: Evidence) -> Finding:
        finding = super().judge(trial)
        if self.share is None or finding.verdict == "fail":
            return finding
        shares = {one.step: one.context_share for one in measure_steps(trial) if one.context_tokens is not None}
        if over := {number: share for number, share in shares.items() if share and share > self.share}:
            reason = f"a request filled {max(over.values()):.1%} of the context window"
            return failed(f"{reason}, expected at most {self.share:.1%}", over)
        if step := next((step for step in trial.steps if shares.get(step.number, 0) is None), None):
            model = model_of(step)
            fix = f"Add prices: {{{model}: {{context_window: N}}}}."
            return undecided(f"the context window of '{model}' is not known. {fix}", [step.number])
        return finding
