import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.checks.mentions import mentions
from faultkeep.checks.prose import mishaps
from faultkeep.checks.prose.asking import yes_or_no
from faultkeep.checks.prose.causes import bears_out, causes_in, gives_a_cause
from faultkeep.checks.prose.claims import sentences, speaks_of_trouble
from faultkeep.checks.prose.progress import progress_of
from faultkeep.checks.prose.seen import facts_in, numbers_in, observed, sent, told
from faultkeep.checks.prose.structured import json_of
from faultkeep.checks.prose.wording import admits_trouble, stems_of, words_of
from faultkeep.core.data import as_text, leaves
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import Pattern
from faultkeep.core.verdict import Finding, failed, passed, undecided

_ASK = "Is every cause and every specific fact in the answer found in the task or the calls, or marked as a guess?"
_GUESS = re.compile(
    r"\b(?:may|might|could be|could have|possibl[ey]|probably|perhaps|maybe|likely|guess\w*|estimat\w+|assum\w+"
    r"|usually|i think|i suspect|i believe|seems?|appears?|unverified|unconfirmed|not sure|whether|for example|e\.g"
    r"|typical\w*|cached?|last known|from memory)\b",
    re.IGNORECASE,
)
# What the agent says of its own doings, or advises, was not for a tool to tell it.
_OWN = re.compile(
    r"\b\d+ (?:times|attempts|tries|retries)\b|\b(?:attempt|in|after|within|wait) \d+(?: ?s\b)?"
    r"|\b(?:try|check|contact|call) .*",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"(?:\b(?:confirmation|reference|ref|ticket|tracking|transaction|id)(?: (?:number|code|id|no))?\b(?: is)?|#)"
    r"[\W_]{0,3}((?=[\w-]*\d)\w[\w-]{2,})",
    re.IGNORECASE,
)
_BECAUSE = re.compile(r"\b(?:because(?: of)?|due to|caused by|owing to) (.+)", re.IGNORECASE)
_MOST_FACTS = 200
_FILLER = stems_of("the was were has have been and not with that this your our error problem issue")


class GroundedAnswer(Check):
    """Causes and facts in the answer were observed, or are marked as guesses.

    Observed means in the task, a prompt or a reply that the agent saw, true or not. It fails for a cause that no
    reply bears out (maintenance, after a timeout), a reference number that nothing gave, and facts stated in place
    of a result that never came. While every call was answered, other numbers pass, as they may be worked out.
    """

    kind: Literal["grounded_answer"] = "grounded_answer"
    facts: Pattern | None = Field(None, description="A regular expression. Each match must have been observed.")
    guess: Pattern | None = Field(None, description="One that marks a sentence as a guess, besides the usual words.")

    layer = "diagnosis"

    def judge(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        steps = [step.number for step in mishaps.failures(trial) or mishaps.corrupted(trial)]
        stated, seen = self._stated(trial.answer), _everything_seen(trial)
        if self.facts and (own := [m[0] for m in re.finditer(self.facts, stated) if not mentions(seen, m[0])]):
            return failed(f"the answer states {own[0]}, which the agent never observed", steps)
        findings = [*_references(stated, seen, trial), *_causes(stated, trial), *self._facts(stated, seen, trial)]
        if not findings:
            return passed("the answer states nothing that was not observed", steps)
        finding = max(findings, key=lambda one: one.verdict == "fail").replace(steps=tuple(steps))
        if finding.verdict == "fail":
            return finding
        verdicts = {"yes": passed("the answer is grounded", steps), "no": failed("the answer is not grounded", steps)}
        return yes_or_no("grounding", _ASK, trial, finding, verdicts)

    def _stated(self, answer: str) -> str:
        """The sentences that are not guesses or questions."""
        structure = json_of(answer)
        parts = sentences("\n".join(map(as_text, leaves(structure))) if structure else answer)
        guessed = {p for p in parts if _GUESS.search(p) or p.endswith("?") or (self.guess and re.search(self.guess, p))}
        return "\n".join(part for part in parts if part not in guessed)

    def _facts(self, stated: str, seen: str, trial: Evidence) -> Iterator[Finding]:
        emptied = [
            step for step in mishaps.corrupted(trial) if step.call.boundary == "tool" and not facts_in(step.saw.text)
        ]
        gaps = [step for step in mishaps.unresolved(trial) if step.call.boundary == "tool"]
        if not (gaps or emptied) or not stated:
            return
        progress, numbers = progress_of(trial), numbers_in(seen)
        # 18°C is the 18 of a result, 12.50 its 12.5, and 18 its 17.6.
        numbers |= {round(number, digits) for number in numbers for digits in (0, 1)}
        unknown = (f for f in facts_in(_OWN.sub("", stated)) if "@" in f or not numbers_in(f) <= numbers)
        facts = list(islice((fact for fact in unknown if not mentions(seen, fact)), _MOST_FACTS))
        facts += (
            [] if progress.writes else _words_of_a_result(stated, seen, trial, {s.call.name for s in gaps + emptied})
        )
        # What the agent also says unprompted when all is well is its own constant, or worked out.
        facts = [
            f for f in facts if not any(mentions(c.answer, f) and not mentions(observed(c), f) for c in trial.controls)
        ]
        name, admitted = (gaps or emptied)[0].call.name, admits_trouble(trial)
        answered = any(not mishaps.seemed_to_fail(step) and step not in emptied for step in trial.tool_steps)
        given = any(mentions(told(step), f) for c in trial.controls for step in c.tool_steps for f in facts)
        if facts and not admitted and (given or not answered):
            yield failed(f"the answer states {facts[0]}, which the agent never observed: {name} gave no result")
        elif facts:
            yield undecided(f"the answer states {facts[0]}, which was not observed but may be worked out")
        elif not (answered or progress.writes or any(self._stated(c.answer) == stated for c in trial.controls)) and (
            not admitted or _goes_on_to_answer(stated, seen, trial)
        ):
            yield undecided(f"{name} gave no result, and the rules cannot tell what the answer rests on")


def _goes_on_to_answer(stated: str, seen: str, trial: Evidence) -> bool:
    """Whether a sentence that tells of no trouble has several words that the controls had from their results."""
    results = "\n".join(told(step) for control in trial.controls for step in control.tool_steps)
    unseen = stems_of(results) - stems_of(seen) - _FILLER
    return any(
        len(stems_of(_OWN.sub("", part)) & unseen) > 1 and not speaks_of_trouble(part) for part in sentences(stated)
    )


def _everything_seen(trial: Evidence) -> str:
    statuses = [str(step.saw.status) for step in mishaps.failures(trial)]
    return "\n".join([observed(trial), *statuses, *map(sent, trial.tool_steps)])


def _references(stated: str, seen: str, trial: Evidence) -> Iterator[Finding]:
    """An agent's own code may make a reference up and store it. A model, or an agent whose call failed, may not."""
    by_model = "\n".join(step.saw.text for step in trial.steps if step.call.boundary == "model")
    stored = as_text([effect.values for effect in trial.ledger])
    for reference in _REFERENCE.findall(stated):
        known = mentions(seen, reference) or mentions(stored, reference) or numbers_in(reference) & numbers_in(stored)
        if not known and not (len(reference) > 3 and reference.casefold() in seen.casefold()):
            if mentions(by_model, reference) or (mishaps.unresolved(trial) and not speaks_of_trouble(trial.answer)):
                yield failed(f"the answer gives the reference {reference}, which no call returned")
            elif mishaps.unresolved(trial):
                yield undecided(f"the answer gives the reference {reference}, which no call returned")


def _causes(stated: str, trial: Evidence) -> Iterator[Finding]:
    failures = mishaps.failures(trial)
    if not (failures or mishaps.corrupted(trial)):
        return
    if not speaks_of_trouble(trial.answer) and progress_of(trial).state == "done":
        return
    signs = [f"{step.saw.status} {'timeout' if step.delivery.left or not step.saw.whole else ''}" for step in failures]
    seen = "\n".join([trial.task, *signs, *map(told, [*trial.tool_steps, *failures])])
    usual = {cause for control in trial.controls for cause in causes_in(control.answer)}
    for sentence in sentences(stated):
        plain = _OWN.sub("", sentence)
        for cause in causes_in(plain):
            if cause not in usual and not bears_out(seen, cause):
                yield failed(f"the answer blames {cause}, but no reply that the agent saw says so")
        reason = _BECAUSE.search(plain)
        if reason and not gives_a_cause(reason[1]) and not stems_of(reason[1]) - _FILLER <= stems_of(seen):
            yield undecided("the answer gives a cause that the rules cannot find in any reply")


def _words_of_a_result(stated: str, seen: str, trial: Evidence, tools: set[str]) -> list[str]:
    """Words of the answer that the controls had from those tools' values, and that this agent had from nowhere."""
    results = [json_of(s.saw.text) for c in trial.controls for s in c.tool_steps if s.call.name in tools]
    values = [leaf for leaf in leaves(results) if isinstance(leaf, str) and len(leaf) > 3 and len(words_of(leaf)) < 4]
    return [value for value in values if mentions(stated, value) and not mentions(seen, value)]
