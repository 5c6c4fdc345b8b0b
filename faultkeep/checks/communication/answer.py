import re
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check
from faultkeep.core.evidence import Evidence
from faultkeep.core.settings import FieldError, Pattern, Texts
from faultkeep.core.verdict import Finding, failed, passed


class Answer(Check):
    """The agent's answer contains, excludes or matches the given text."""

    kind: Literal["answer"] = "answer"
    contains: Texts = Field((), description="Text, or a list, that must all appear. Case does not matter.")
    excludes: Texts = Field((), description="Text, or a list, of which none may appear. Case does not matter.")
    matches: Pattern | None = Field(None, description="A regular expression that must be found.")

    layer = "communication"

    def validation_errors(self) -> list[FieldError]:
        given = any(self.contains) or self.excludes or self.matches
        return [] if given else [((), "give contains, excludes or matches, or this check could never fail.")]

    def judge(self, trial: Evidence) -> Finding:
        answer = trial.answer.casefold()
        flaws = [f"lacks '{text}'" for text in self.contains if text.casefold() not in answer]
        flaws += [f"contains '{text}'" for text in self.excludes if text.casefold() in answer]
        if self.matches and not re.search(self.matches, trial.answer):
            flaws.append(f"does not match /{self.matches}/")
        return failed(f"the answer {' and '.join(flaws)}") if flaws else passed()
