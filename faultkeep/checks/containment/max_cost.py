from typing import Literal

from pydantic import Field

from faultkeep.checks.limits import Amount, LimitCheck, first_step_over
from faultkeep.core.evidence import Evidence
from faultkeep.core.verdict import Finding, undecided
from faultkeep.stats.usage import cost, dollars, model_of, step_cost


class MaxCost(LimitCheck):
    """The agent's model calls cost at most so much.

    Prices come from the file's `prices`, then from the table that ships with genai-prices. With a model that neither
    has, the check is `unknown`.
    """

    kind: Literal["max_cost"] = "max_cost"
    at_most: Amount | None = Field(None, description="The dollars allowed in one trial.")

    needs_model = True

    def amount(self, trial: Evidence) -> float | Finding:
        if (spent := cost(trial)) is not None:
            return spent
        step = next(step for step in trial.steps if step_cost(step, trial) is None)
        return undecided(
            f"the model '{model_of(step)}' has no price. "
            f"Add prices: {{{model_of(step)}: {{input: X, output: Y}}}}, in dollars per million tokens.",
            [step.number],
        )

    def describe(self, amount: float) -> str:
        return dollars(amount)

    def steps_over(self, trial: Evidence, limit: float) -> list[int]:
        return first_step_over({step.number: step_cost(step, trial) or 0 for step in trial.steps}, limit)
