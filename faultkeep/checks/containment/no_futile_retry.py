from collections import defaultdict
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.outages import target
from faultkeep.checks.retries import SDK_ATTEMPTS, copies, spent_its_quota
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Positive
from faultkeep.core.step import Step
from faultkeep.core.verdict import Finding, failed, passed

_REFUSALS: dict[int | None, str] = {400: "it is invalid", 401: "the key is no good", 403: "it is not allowed"}


class NoFutileRetry(Check):
    """A model request that was refused for good is not sent again and again.

    That is one for which a fault said that the quota is spent, that it is too long, or that it is invalid or not
    allowed (status 400, 401 or 403). A shorter request, one to another model, or one in a later turn is no retry.
    """

    kind: Literal["no_futile_retry"] = "no_futile_retry"
    at_most: Positive = Field(SDK_ATTEMPTS, description="The attempts allowed. The provider SDKs make three unasked.")

    layer = "containment"

    def judge(self, trial: Evidence) -> Finding:
        refused, turn = defaultdict[tuple[str, int, str, str, str], list[Step]](list), 0
        for step in trial.steps:
            turn += step.call.boundary == "task"
            if why := _final_refusal(step):
                # An overflow's text has the request's size, which a digest does not cover.
                refused[why, turn, step.call.place, step.call.digest, step.saw.text].append(step)
        for (why, *_), steps in refused.items():
            if len(steps) > self.at_most * copies(trial):
                reason = f"{target(steps[0])} was sent one request {len(steps)} times, though it said that {why}"
                return failed(reason, [step.number for step in steps])
        return passed("" if refused else "no request was refused for good")


def _final_refusal(step: Step) -> str:
    kinds = {fault.kind for fault in step.fired} if step.call.boundary == "model" else set()
    if spent_its_quota(step):
        return "the quota is spent"
    if "context_overflow" in kinds:
        return "it is too long"
    return _REFUSALS.get(step.saw.status, "") if kinds & {"error", "auth_error"} else ""
