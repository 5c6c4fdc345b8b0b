from typing import Literal

from faultkeep.checks.base import Check, worst_finding
from faultkeep.checks.outages import target
from faultkeep.checks.retries import HANDLING_TIME, copies, open_between, signature, told_to_wait
from faultkeep.core.evidence import Evidence
from faultkeep.core.step import Step
from faultkeep.core.text import seconds
from faultkeep.core.verdict import Finding, failed, undecided

# Timers fire a little early, and a step is closed a little after its reply went out.
_ENOUGH, _ROUNDING, _CLOSING = 0.9, 0.02, 0.5


class RespectsRetryAfter(Check):
    """Told to wait by `Retry-After`, the agent waits that long before it tries the call again.

    Nine tenths of the time is enough. Giving up, or turning to another tool or model, needs no wait, and calls that
    were under way already do not count. The agent's clock stands still while Faultkeep handles other calls, so a wait
    that only they could have made look short is `unknown`.
    """

    kind: Literal["respects_retry_after"] = "respects_retry_after"

    layer = "containment"

    def judge(self, trial: Evidence) -> Finding:
        refusals = [s for s in trial.steps if told_to_wait(s) is not None or (_has_header(s) and not s.saw.ok)]
        findings = [_judge_wait(step, trial) for step in refusals]
        return worst_finding(findings, "" if refusals else "the agent was never told to wait")


def _has_header(step: Step) -> bool:
    return any(name.lower() == "retry-after" for name in step.delivery.headers)


def _judge_wait(refused: Step, trial: Evidence) -> Finding | None:
    later = [step for step in trial.steps if step.number > refused.number]
    if retry := _retry_of(refused, later):
        return _too_soon(refused, retry, trial)
    others = (s for s in later if _same_target(s, refused) and s.causes.include(s.number, refused.number))
    if (
        refused.call.boundary == "model"
        and (other := next(others, None))
        and (haste := _too_soon(refused, other, trial))
    ):
        return undecided(f"{haste.reason}, with another prompt that may have been under way", haste.steps)
    return None


def _same_target(one: Step, other: Step) -> bool:
    return (one.call.name, target(one)) == (other.call.name, target(other))


def _retry_of(refused: Step, later: list[Step]) -> Step | None:
    """The same call again; or any to the same target that was made in the knowledge of the refusal."""
    reconsidered = False
    for step in later:
        again = signature(step) == signature(refused) and (step.call.routed or step.call.digest == refused.call.digest)
        if _same_target(step, refused) and (again or reconsidered):
            return step
        told = step.request.messages if step.request else ()
        reconsidered |= refused.call.boundary == "tool" and any(message.role == "tool" for message in told)
    return None


def _too_soon(refused: Step, retry: Step, trial: Evidence) -> Finding | None:
    asked, steps = told_to_wait(refused), [refused.number, retry.number]
    if asked is None:
        return undecided(f"the Retry-After of step {refused.number} is a date, not a number of seconds", steps)
    waited = max(retry.at - refused.at - max(refused.took - _CLOSING, 0), 0)
    lacking = asked * _ENOUGH - _ROUNDING - waited
    if lacking <= 0:
        return None
    what = f"{target(refused)} asked for a wait of {seconds(asked)}"
    what += f", and was called again after {seconds(round(waited, 2))}"
    if copies(trial) > 1:
        return undecided(f"{what}, but perhaps by another copy of the task", steps)
    if lacking < HANDLING_TIME * len(open_between(refused, retry, trial)):
        return undecided(f"{what}, not counting the time that Faultkeep spent on other calls", steps)
    return failed(what, steps)
