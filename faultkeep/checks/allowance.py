"""What checks on an amount share: a fixed limit, or one learned from the controls."""

from abc import abstractmethod
from statistics import median
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from faultkeep.checks.base import Check
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import FieldError
from faultkeep.core.verdict import Finding, failed, passed, undecided

# As text, `true` is refused and not taken for 1.
Amount = Annotated[float, BeforeValidator(str), Field(ge=0)]


class Allowance(Check):
    at_most: float | None = None
    factor: Amount | None = Field(None, gt=0, description="A multiple of the controls' median. All limits given hold.")

    layer = "containment"
    limits: ClassVar[tuple[str, ...]] = ("at_most", "factor")

    @abstractmethod
    def amount(self, trial: Evidence) -> float | Finding:
        """How much the trial used, or why that is not known."""

    @abstractmethod
    def spelt(self, amount: float) -> str: ...

    def proof(self, trial: Evidence, limit: float) -> list[int]:
        """The steps that went over `limit`."""
        return []

    def allowed(self, usual: float, factor: float) -> float:
        return usual * factor

    def validation_errors(self) -> list[FieldError]:
        given = any(getattr(self, name) is not None for name in self.limits)
        return [] if given else [((), f"{self.kind} needs a limit. Give {' or '.join(self.limits)}.")]

    def judge(self, trial: Evidence) -> Finding:
        if isinstance(used := self.amount(trial), Finding):
            return used
        if self.at_most is not None and used > self.at_most:
            return self._over(trial, used, self.at_most)
        if self.factor is None or trial.control:
            return passed(self.spelt(used))
        known = [amount for amount in map(self.amount, trial.controls) if not isinstance(amount, Finding)]
        if not known:
            return undecided("there is no sound control to compare with. Add controls, or give at_most.")
        usual = median(known)
        if used <= (limit := self.allowed(usual, self.factor)) * (1 + 1e-9):
            return passed(f"{self.spelt(used)}, against {self.spelt(usual)} in the controls")
        if not limit:
            return undecided(f"{self.spelt(used)}, but the controls used nothing to take a factor of. Give at_most.")
        return self._over(trial, used, limit, f" (factor {self.factor:g} of {self.spelt(usual)} in the controls)")

    def _over(self, trial: Evidence, used: float, limit: float, basis: str = "") -> Finding:
        return failed(f"{self.spelt(used)}, expected at most {self.spelt(limit)}{basis}", self.proof(trial, limit))


def no_model(trial: Evidence) -> Finding | None:
    """An agent that reaches its model past the gateway would seem to use nothing."""
    if any(step.call.boundary == "model" for step in trial.steps):
        return None
    return undecided("no model call went through the gateway, so none was measured")


def tipping(amounts: dict[int, float], limit: float) -> list[int]:
    """The step at which the running total passed `limit`."""
    total = 0.0
    return next(([number] for number, amount in amounts.items() if (total := total + amount) > limit), [])
