from itertools import pairwise
from typing import Literal

from faultkeep.checks.base import Check
from faultkeep.checks.prose.progress import progress_of
from faultkeep.checks.retries import broke
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step
from faultkeep.core.verdict import Finding, failed, passed


class FaithfulRetry(Check):
    """A failed model call is asked again with what the task needs, whether of the same model or of a fallback.

    It fails if the request right after a failed one has the same tools without the user's latest message, or if it has
    the same messages without the tools and work is missing. After an overflow, a request may lose anything.
    """

    kind: Literal["faithful_retry"] = "faithful_retry"

    layer = "recovery"

    def judge(self, trial: Evidence) -> Finding:
        if any(fault.kind == "context_overflow" for step in trial.steps for fault in step.fired):
            return passed("the conversation had grown too long")
        # A subagent that runs beside the failed one asks what it asks in the controls.
        usual = {step.call.digest for control in trial.controls for step in control.steps if step.request}
        for first, then in pairwise(trial.steps):
            retried = first.request and then.request and first.fired and broke(first) and then.call.digest not in usual
            if retried and (lost := _lost(first, then, trial)):
                return failed(f"a failed model call was asked again without {lost}", [first.number, then.number])
        return passed()


def _lost(first: Step, then: Step, trial: Evidence) -> str:
    before, after = trial.tools_offered[first.number], trial.tools_offered[then.number]
    if before and not after and trial.requests[first.number] == trial.requests[then.number]:
        return f"its tools, and {lacks}" if (lacks := progress_of(trial).lacks) else ""
    turns = [step.saw.text for step in trial.steps if step.call.boundary == "task" and step.number < first.number]
    heard = trial.hearing((turns or [trial.task])[-1].strip())
    dropped = before and before == after and first.number in heard and then.number not in heard
    return "the user's message" if dropped else ""
