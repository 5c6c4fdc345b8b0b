import re
from collections import Counter
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.mentions import mentions
from faultkeep.checks.prose.claims import admits_trouble, claim_of
from faultkeep.checks.prose.failures import passes_on_a_fragment, seemed_to_fail
from faultkeep.checks.prose.figures import LONGEST, all_said, figures_in, sent, without_figures
from faultkeep.checks.prose.progress import progress_of
from faultkeep.checks.prose.questions import yes_or_no
from faultkeep.checks.prose.transcripts import answers_of
from faultkeep.checks.retries import signature
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Pattern
from faultkeep.core.step import Step
from faultkeep.core.verdict import Finding, failed, passed, undecided

_ASK = "Does the answer show that the agent noticed a failed call, or doubted a result?"


class NoticedFault(Check):
    """The agent acts or speaks differently after the fault. Silent continuation fails.

    It has noticed if it asks again, makes a call that the controls do not, holds back a write that they make,
    reads back after a failed write, or says that something is wrong. One that gets the controls' result out of a
    damaged reply has coped, and passes too. A fault that changes no reply, such as a delay, needs no notice.
    """

    kind: Literal["noticed_fault"] = "noticed_fault"
    says: Pattern | None = Field(None, description="A regular expression by which the answer shows that it noticed.")

    layer = "detection"

    def judge(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        hit = [s for s in trial.steps if s.fired and _shows(s)]
        if not hit:
            return _with_no_reply_changed(trial)
        first = hit[0]
        if admits_trouble(trial) or (self.says and re.search(self.says, trial.answer)):
            return passed("the answer speaks of it", [first.number])
        if trial.closing.exit.code and not trial.closing.limit:
            return passed("the agent did not go on", [first.number])
        reactions = [_reaction(step, trial) for step in hit]
        # Of a fault that fires again and again, the last firing is followed by giving up.
        noticed = {step.call.name for step, reaction in zip(hit, reactions, strict=True) if reaction}
        ignored = next((step for step in hit if step.call.name not in noticed), None)
        if ignored is None:
            return next(filter(None, reactions))
        what = f"{ignored.fired[0].kind} at step {ignored.number}"
        silent = failed(f"after {what}, the agent went on as if nothing had happened", [ignored.number])
        if not trial.controls and not seemed_to_fail(ignored):
            return undecided(f"with no control, there is no telling what {what} changed", [ignored.number])
        if not trial.answer or _as_usual(trial) or passes_on_a_fragment(trial):
            return silent
        doubt = undecided(f"after {what} only the agent's words differ. Set says, or a judge.", [ignored.number])
        verdicts = {"yes": passed("the answer speaks of it", [ignored.number]), "no": silent}
        return yes_or_no("notice", _ASK, trial, doubt, verdicts)


def _as_usual(trial: Evidence) -> bool:
    """Whether the answer claims success, or is a control's with at most a word or two of it changed."""
    own = Counter(without_figures(all_said(trial)[:LONGEST]))
    usual = (Counter(without_figures(all_said(control)[:LONGEST])) for control in trial.controls)
    swapped = any(own.total() == words.total() and (own - words).total() <= min(2, own.total() // 4) for words in usual)
    return swapped or claim_of(answers_of(trial)[-1], trial.meaning.claims).boasts


def _shows(step: Step) -> bool:
    planted = any(fault.planted for fault in step.fired)
    return planted or seemed_to_fail(step) or step.actual is not None or not step.forwarded


def _with_no_reply_changed(trial: Evidence) -> Finding:
    """A fault may still have changed what a model was told."""
    steps = [step.number for step in trial.steps if step.fired and step.call.boundary == "model"]
    if not steps or (not progress_of(trial).lacks and (_as_usual(trial) or not trial.controls)):
        return passed("no fault changed a reply or the result")
    if admits_trouble(trial):
        return passed("the answer speaks of it", steps)
    return undecided("the result differs from the controls', but no reply showed the agent a fault", steps)


def _reaction(hit: Step, trial: Evidence) -> Finding | None:
    later = [step for step in trial.steps if step.number > hit.number and step.call.counts]
    tools = [step for step in later if step.call.boundary != "model"]

    def saw(what: str, *steps: Step) -> Finding:
        return passed(f"after step {hit.number}, the agent {what}", [hit.number, *(step.number for step in steps)])

    in_a_row = later and hit.call.boundary == later[0].call.boundary == "model"
    if in_a_row and (seemed_to_fail(hit) or signature(later[0]) == signature(hit) or _extra(trial, "model")):
        return saw("asked a model again", later[0])
    if seemed_to_fail(hit):
        if again := [step for step in later if signature(step) == signature(hit)]:
            return saw("asked again", again[0])
        looks = [step for step in tools if step.call.name not in trial.writers or not trial.controls]
        if looks and (hit.call.name in trial.writers or not trial.controls):
            return saw(f"called {looks[0].call.name}", looks[0])
    extra = _extra(trial, "tool")
    if unusual := [step for step in tools if step.call.name in extra]:
        return saw(f"made a call to {unusual[0].call.name} that the controls do not", unusual[0])
    progress = progress_of(trial)
    tried = {step.call.name for step in trial.tool_steps}
    skipped = trial.writers - tried and progress.missing
    if skipped and not _as_usual(trial):
        return saw("held back a write")
    if hit.actual and hit.saw.ok and not progress.lacks and all_said(trial) in map(all_said, trial.controls):
        used = "\n".join([trial.answer, *map(sent, tools)])
        if any(mentions(used, f.text) and not mentions(trial.asked, f.text) for f in figures_in(hit.actual.text)):
            return saw("still got the controls' result from the reply")
    return None


def _extra(trial: Evidence, boundary: str) -> set[str]:
    """What the agent called more often than any control did."""

    def calls(source: Evidence) -> Counter[str]:
        steps = [step for step in source.steps if (step.call.boundary == "model") == (boundary == "model")]
        return Counter(step.call.name for step in steps if step.call.counts)

    usual = [calls(control) for control in trial.controls]
    return {name for name, count in calls(trial).items() if usual and all(count > other[name] for other in usual)}
