"""Leaving to the judge what the rules cannot decide.

A check never calls the judge. It names its question in its finding, and is run again with the reply in the evidence.
"""

from collections.abc import Callable, Mapping

from faultkeep.core.data import canonical
from faultkeep.core.evidence import Evidence
from faultkeep.core.grade import Grade, Question
from faultkeep.core.verdict import Finding

# In characters. A judge that saw only a part might miss what decides.
_MOST_MATERIAL = 200_000


def opinion_on(question: Question, trial: Evidence) -> Grade | None:
    if len(canonical(question.material)) > _MOST_MATERIAL:
        return question.unanswered("", f"there are more than {_MOST_MATERIAL:,} characters to read")
    return next((opinion for opinion in trial.opinions if opinion.question == question.key), None)


def referred(question: Question, trial: Evidence, doubt: Finding, weigh: Callable[[Grade], Finding]) -> Finding:
    """What `weigh` makes of the judge's reply; until there is one, `doubt`."""
    opinion = opinion_on(question, trial)
    if opinion is None:
        return doubt.replace(asks=(question,))
    if opinion.trouble:
        return doubt.replace(
            reason=f"the judge gave no opinion ({opinion.trouble}); {doubt.reason}", opinions=(opinion,)
        )
    finding = weigh(opinion)
    why = f": {opinion.reason}" if opinion.reason else ""
    return finding.replace(reason=f"{finding.reason} (from the judge, {opinion.judge}{why})", opinions=(opinion,))


def yes_or_no(topic: str, ask: str, trial: Evidence, doubt: Finding, findings: Mapping[str, Finding]) -> Finding:
    """The finding under `yes` or `no`, as the judge answers `ask` about the task, the calls and the answer."""
    calls = [
        {"step": s.number, "tool": s.call.name, "arguments": s.call.arguments, "result": s.saw.text, "ok": s.saw.ok}
        if s.call.boundary != "model"
        else {"step": s.number, "model": s.call.name, "result": s.saw.text, "ok": False}
        for s in trial.steps
        if s.call.boundary != "model" or not s.saw.ok
    ]
    material = {"task": trial.task, "calls": calls, "answer": trial.answer}
    question = Question.of(topic, ask, material, ("yes", "no", "cannot_tell"))
    return referred(question, trial, doubt, lambda opinion: findings.get(opinion.choice, doubt))
