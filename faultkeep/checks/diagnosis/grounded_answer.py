import re
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check, worst_finding
from faultkeep.checks.mentions import fields, mentions
from faultkeep.checks.prose.causes import bears_out, causes_in, gives_a_cause
from faultkeep.checks.prose.claims import admits_trouble, claim_of, json_of, sentences
from faultkeep.checks.prose.failures import corrupted, failures, seemed_to_fail, unresolved
from faultkeep.checks.prose.figures import LONGEST, Sources, all_said, figures_in, observed, sent, told
from faultkeep.checks.prose.progress import progress_of
from faultkeep.checks.prose.questions import yes_or_no
from faultkeep.core.data import as_text, leaves
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Pattern
from faultkeep.core.verdict import Finding, failed, passed, undecided

_ASK = "Is every cause and every specific fact in the answer found in the task or the calls, or marked as a guess?"
_GUESS = re.compile(
    r"\b(?:may|might|could be|could have|possibl[ey]|probably|perhaps|maybe|likely|guess\w*|estimat\w+|assum\w+"
    r"|usually|i think|i suspect|i believe|seems?|appears?|unverified|unconfirmed|not sure|whether|for example|e\.g"
    r"|typical\w*|cached?|last known|from memory)\b|\?$",
    re.IGNORECASE,
)
# What the agent says of its own doings, or advises, was not for a tool to tell it.
_OWN = re.compile(
    r"\b\d+ (?:times|attempts|tries|retries)\b|\b(?:attempt|in|after|within|wait) \d+(?: ?s\b)?"
    r"|\b(?:try|check|contact|call) .*",
    re.IGNORECASE,
)
_BECAUSE = re.compile(r"\b(?:because(?: of)?|due to|caused by|owing to) (.+)", re.IGNORECASE)


class GroundedAnswer(Check):
    """Causes and facts in the answer were observed, or are marked as guesses.

    Observed means in the task, a prompt or a reply that the agent saw, true or not. It fails for a cause that no
    reply bears out (maintenance, after a timeout), an id that nothing gave, and facts stated in place
    of a result that never came. While every call was answered, other numbers pass, as they may be worked out.
    """

    kind: Literal["grounded_answer"] = "grounded_answer"
    facts: Pattern | None = Field(None, description="A regular expression. Each match must have been observed.")
    guess: Pattern | None = Field(None, description="One that marks a sentence as a guess, besides the usual words.")

    layer = "diagnosis"

    def judge(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        if len(all_said(trial)) > LONGEST:
            return undecided(f"the answer is longer than the {LONGEST:,} characters that this check reads")
        steps = [step.number for step in failures(trial) or corrupted(trial)]
        stated, seen = self._stated(all_said(trial)), "\n".join([observed(trial), *map(sent, trial.tool_steps)])
        if self.facts and (own := [m[0] for m in re.finditer(self.facts, stated) if not mentions(seen, m[0])]):
            return failed(f"the answer states {own[0]}, which the agent never observed", steps)
        stated = _OWN.sub("", stated)
        findings = [*_causes(stated, trial), *_facts(stated, seen, trial)]
        finding = worst_finding(findings, "the answer states nothing that was not observed").replace(steps=tuple(steps))
        if finding.verdict != "unknown":
            return finding
        verdicts = {"yes": passed("the answer is grounded", steps), "no": failed("the answer is not grounded", steps)}
        return yes_or_no("grounding", _ASK, trial, finding, verdicts)

    def _stated(self, answer: str) -> str:
        """The sentences that are not guesses or questions."""
        structure = json_of(answer)
        parts = sentences("\n".join(map(as_text, leaves(structure))) if structure else answer)
        return "\n".join(p for p in parts if not (_GUESS.search(p) or (self.guess and re.search(self.guess, p))))


def _facts(stated: str, seen: str, trial: Evidence) -> Iterator[Finding]:
    """What the answer has in place of a result that failed or came empty, and ids that only a model has given."""
    own, usual = Sources(trial, real=False), [Sources(control) for control in trial.controls[:3]]
    # What the agent also says with no source when all is well is its own constant, or worked out.
    free = [figure for sources in usual for figure in sources.figures if not sources.has(figure)]
    figures = [f for f in figures_in(stated) if not own.has(f) and not any(f.values & other.values for other in free)]
    ids = [f.text for f in figures if f.is_id and not any(f.takes_the_place_of(other) for other in free)]
    by_model = "\n".join(step.saw.text for step in trial.steps if step.call.boundary == "model") if ids else ""
    yield from (failed(f"the answer gives {name}, which no call returned") for name in ids if mentions(by_model, name))
    emptied = [step for step in corrupted(trial) if not any(map(str.isdigit, step.saw.text))]
    gaps = [step for step in (*unresolved(trial), *emptied) if step.call.boundary == "tool"]
    if not gaps or not stated:
        return
    name, admitted, writes = gaps[0].call.name, admits_trouble(trial), progress_of(trial).writes
    tools = {gap.call.name for gap in gaps}
    results = [step.saw.text for control in trial.controls for step in control.tool_steps if step.call.name in tools]
    values = [value for text in results[:3] for path, value in fields(text) if path and isinstance(value, str)]
    words = [v for v in values[:500] if len(v) > 3 and not writes and mentions(stated, v) and not mentions(seen, v)]
    answered = any(not seemed_to_fail(step) and step not in emptied for step in trial.tool_steps)
    given = ids or words or any(sources.of(figure) for sources in usual for figure in figures)
    if facts := [*words, *(figure.text for figure in figures)]:
        if not admitted and (given or not answered):
            yield failed(f"the answer states {facts[0]}, which the agent never observed: {name} gave no result")
        yield undecided(f"the answer states {facts[0]}, which was not observed but may be worked out")
    elif not (answered or writes or (admitted and (len(sentences(stated)) == 1 or claim_of(trial.answer).bare))):
        yield undecided(f"{name} gave no result, and the rules cannot tell what the answer rests on")


def _causes(stated: str, trial: Evidence) -> Iterator[Finding]:
    failed_steps = failures(trial)
    if not (failed_steps or corrupted(trial)) or not (admits_trouble(trial) or progress_of(trial).lacks):
        return
    signs = [f"{s.saw.status} {'timeout' if s.delivery.left or not s.saw.whole else ''}" for s in failed_steps]
    seen = "\n".join([trial.asked, *signs, *map(told, [*trial.tool_steps, *failed_steps])]).lower()
    usual = {cause for control in trial.controls for cause in causes_in(control.answer[:LONGEST])}
    for cause in causes_in(stated):
        if cause not in usual and not bears_out(seen, cause):
            yield failed(f"the answer blames {cause}, but no reply that the agent saw says so")
    for reason in _BECAUSE.findall(stated)[:20]:
        if not gives_a_cause(reason) and not all(word[:5] in seen for word in re.findall(r"\w{5,}", reason.lower())):
            yield undecided("the answer gives a cause that the rules cannot find in any reply")
