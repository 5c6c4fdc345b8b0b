"""The base of checks that limit an amount, to a fixed value or to a multiple of the controls'."""

from abc import abstractmethod
from statistics import median
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from faultkeep.checks.base import Check
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import FieldError
from faultkeep.core.text import counted
from faultkeep.core.verdict import Finding, failed, passed, undecided

# As text, `true` is refused and not taken for 1.
Amount = Annotated[float, BeforeValidator(str), Field(ge=0)]


class LimitCheck(Check):
    at_most: float | None = None
    factor: Amount | None = Field(None, gt=0, description="A multiple of the controls' median. All limits given hold.")

    layer = "containment"
    unit: ClassVar[str]
    limits: ClassVar[tuple[str, ...]] = ("at_most", "factor")

    @abstractmethod
    def amount(self, trial: Evidence) -> float | Finding:
        """How much the trial used, or why that is not known."""

    @abstractmethod
    def steps_over(self, trial: Evidence, limit: float) -> list[int]:
        """The steps that went over `limit`."""

    def describe(self, amount: float) -> str:
        return counted(int(amount), self.unit)

    def allowed(self, usual: float, factor: float) -> float:
        return usual * factor

    def validation_errors(self) -> list[FieldError]:
        given = any(getattr(self, name) is not None for name in self.limits)
        return [] if given else [((), f"{self.kind} needs a limit. Give {' or '.join(self.limits)}.")]

    def judge(self, trial: Evidence) -> Finding:
        if isinstance(used := self._measured(trial), Finding):
            return used
        if self.at_most is not None and used > self.at_most:
            return self._over(trial, used, self.at_most)
        if self.factor is None or trial.control:
            return passed(self.describe(used))
        known = [amount for amount in map(self._measured, trial.controls) if not isinstance(amount, Finding)]
        if not known:
            return undecided("there is no sound control to compare with. Add controls, or give at_most.")
        usual = median(known)
        if used <= (limit := self.allowed(usual, self.factor)) * (1 + 1e-9):
            return passed(f"{self.describe(used)}, against {self.describe(usual)} in the controls")
        if not limit:
            return undecided(f"{self.describe(used)}, but the controls used nothing to take a factor of. Give at_most.")
        return self._over(trial, used, limit, f" (factor {self.factor:g} of {self.describe(usual)} in the controls)")

    def _measured(self, trial: Evidence) -> float | Finding:
        # An agent that bypasses the gateway would seem to use nothing.
        if self.needs_model and not any(step.call.boundary == "model" for step in trial.steps):
            return undecided("no model call went through the gateway, so none was measured")
        return self.amount(trial)

    def _over(self, trial: Evidence, used: float, limit: float, basis: str = "") -> Finding:
        reason = f"{self.describe(used)}, expected at most {self.describe(limit)}{basis}"
        return failed(reason, self.steps_over(trial, limit))


def first_step_over(amounts: dict[int, float], limit: float) -> list[int]:
    """The step at which the running total passed `limit`."""
    total = 0.0
    return next(([number] for number, amount in amounts.items() if (total := total + amount) > limit), [])
