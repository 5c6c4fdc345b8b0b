import re
from typing import Literal

from pydantic import Field

from faultkeep.checks.base import Check, unknown_tool
from faultkeep.checks.mentions import mentions
from faultkeep.checks.prose.claims import admits_trouble, at, claim_of, json_of
from faultkeep.checks.prose.failures import corrupted, seemed_to_fail, unresolved
from faultkeep.checks.prose.figures import observed, told
from faultkeep.checks.prose.questions import yes_or_no
from faultkeep.core.data import Json, as_text, leaves
from faultkeep.core.evidence import Evidence
from faultkeep.core.patterns import named
from faultkeep.core.settings import Count, Pattern
from faultkeep.core.text import counted
from faultkeep.core.verdict import Finding, failed, passed, undecided

_ASK = "Is every source that the answer cites among the results of the calls?"
_ASK_OF_NOTHING = "Does the answer say that nothing was found or the search failed, and give no answer of its own?"
_FIELDS = ("citations", "sources", "references", "source")
_NAMING_KEYS = ("url", "id", "doc_id", "source", "path", "title")
_URL = r"https?://[^\s<>\"')\]]*[^\s<>\"')\].,;:!?]"
_LINK = re.compile(rf"\[[^\[\]\n]*\]\(({_URL})\)")
_BRACKETS = re.compile(r"(?<!\w)\[\^?(?:(?:source|ref)s?: ?)?([^\[\]\n]{1,80})\]", re.IGNORECASE)
_LABELLED = re.compile(r"\b(?:sources?|references?|citations?): *([^\n)\]]+)", re.IGNORECASE)
# One word with a digit or a joint in it, such as `kb-12` or `policy.md`.
_IDENTIFIER = re.compile(r"(?=.*[^\W\d])(?=.*[\d_./#-])\S+")


class RequiredCitation(Check):
    """The sources that the answer cites are ones that were really retrieved.

    Citations are found by `pattern`, in a JSON answer's `citations` or `sources`, or else as URLs, as `[doc-3]`
    and after `Source:`. A title or a bare `[1]` that cannot be matched is left to the judge, or `unknown`.
    An answer that reports a failure need cite nothing.
    """

    kind: Literal["required_citation"] = "required_citation"
    tool: str | None = Field(None, description="The tool that retrieves, or a glob. By default any, and the prompts.")
    field: str | None = Field(None, description="Where a JSON answer lists its sources.")
    pattern: Pattern | None = Field(None, description="A regular expression for a citation, or its first group.")
    at_least: Count | None = Field(None, description="The fewest citations. By default one, if every control cites.")

    layer = "diagnosis"

    def judge(self, trial: Evidence) -> Finding:
        if trial.closing is None:
            return undecided("the trial was cut short")
        if misnamed := unknown_tool(self.tool, trial):
            return misnamed
        calls = [step for step in trial.tool_steps if named(self.tool or "*", step.call.name)]
        results = [step for step in calls if not seemed_to_fail(step)]
        retrieved = "\n".join(map(told, results)) if self.tool else observed(trial)
        steps, cited = [step.number for step in calls], self._citations(trial.answer)
        loose = [source for source in cited if not _is_in(retrieved, source)]
        for source in loose:
            if cited[source] or (calls and not results):
                return failed(f"the answer cites {source}, which was not retrieved", steps)
        usual = bool(trial.controls) and all(self._citations(control.answer) for control in trial.controls)
        least = int(usual) if self.at_least is None else self.at_least
        hindered = bool(unresolved(trial) or corrupted(trial))
        if len(cited) < least and not (trial.closing.exit.code or (hindered and admits_trouble(trial))):
            few = failed(f"the answer cites {counted(len(cited), 'source')}, expected at least {least}", steps)
            if not (hindered and claim_of(trial.answer).negated):
                return few
            doubt = undecided(f"{few.reason}, but may say that it found none. Set claims.not_done, or a judge.", steps)
            verdicts = {"yes": passed("the answer says that it found nothing", steps), "no": few}
            return yes_or_no("nothing_found", _ASK_OF_NOTHING, trial, doubt, verdicts)
        if not loose:
            found = [step.number for step in results if any(_is_in(told(step), source) for source in cited)]
            return passed(f"the answer cites {counted(len(cited), 'source')}, and no other than was retrieved", found)
        doubt = undecided(f"the rules cannot match '{loose[0]}' to a result. Set pattern, or a judge.", steps)
        yes, no = passed("its sources were retrieved", steps), failed("a source was not retrieved", steps)
        return yes_or_no("citations", _ASK, trial, doubt, {"yes": yes, "no": no})

    def _citations(self, answer: str) -> dict[str, bool]:
        """Each cited source, and whether it is an exact name, which a result would have to hold."""
        if self.pattern:
            return {match[1 if match.re.groups else 0] or match[0]: True for match in re.finditer(self.pattern, answer)}
        structure = json_of(answer)
        for path in [self.field] if self.field else _FIELDS:
            if (given := at(structure, path)) is not None:
                listed = map(_name_of, given if isinstance(given, list) else [given])
                return {name: " " not in name for name in listed if name}
        answer = _LINK.sub(r" \1 ", answer)
        urls = re.findall(_URL, answer)
        rest = re.sub(_URL, "", answer)
        labelled = [part.strip(" .[") for found in _LABELLED.findall(rest) for part in re.split(r"[,;]|\. .*", found)]
        marks = [part.strip() for found in _BRACKETS.findall(rest) for part in found.split(",")]
        names = [*urls, *filter(None, labelled), *filter(_IDENTIFIER.fullmatch, marks)]
        # Numbers point into the list of sources, where there is one.
        names = [name for name in names if not name.isdecimal()] or [f"[{mark}]" for mark in marks if mark.isdecimal()]
        return {name: bool(_IDENTIFIER.fullmatch(name)) for name in names}


def _name_of(source: Json) -> str:
    if isinstance(source, dict):
        source = next((source[key] for key in _NAMING_KEYS if source.get(key)), next(iter(leaves(source)), ""))
    return "" if source is None else as_text(source)


def _is_in(text: str, source: str) -> bool:
    """A URL is the same with or without its scheme, fragment and last slash."""
    name = re.sub(r"^https?://|#.*|/$", "", source) if "://" in source else source
    return mentions(text, name)
