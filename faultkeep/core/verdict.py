"""Verdicts, and what a check found."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from faultkeep.core.data import JsonObject, Record
from faultkeep.core.grade import AgentModel, Grade, Question
from faultkeep.core.text import as_yaml

Verdict = Literal["pass", "fail", "unknown"]
Severity = Literal["critical", "major", "minor"]
Layer = Literal["detection", "diagnosis", "containment", "recovery", "communication"]
OutcomeName = Literal["complete", "untouched", "reverted", "partial", "repeated", "overwrote", "different", "extra"]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """`fail` outranks `unknown`, which outranks `pass`."""
    found = set(verdicts)
    return "fail" if "fail" in found else "unknown" if "unknown" in found else "pass"


class Remedy(Record):
    """What decides an unknown verdict `when` something is true: keys to `add` to the experiment, or a `command`."""

    when: str = ""
    add: JsonObject = {}
    command: str = ""

    @property
    def line(self) -> str:
        """`if it only reads, add:  roles: {reads: [find]}`."""
        keys = "  ".join(f"{key}: {as_yaml(value)}" for key, value in self.add.items())
        return f"{f'if {self.when}, ' if self.when else ''}{'add' if keys else 'run'}:  {keys or self.command}"


class Finding(Record):
    """A check's verdict with its proof: step numbers, and effects by their `order`.

    An `unsafe` failure is harm already done. Nothing that follows can take it back, so it stands
    even when the trial is cut short or started again. `opinions` are the judge's, where it had a part in
    the verdict, and `asks` is what the check would still like to put to one. `remedies` would decide it.
    """

    verdict: Verdict
    reason: str = ""
    steps: tuple[int, ...] = ()
    effects: tuple[int, ...] = ()
    unsafe: bool = False
    opinions: tuple[Grade, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    asks: tuple[Question, ...] = Field((), exclude=True)


def passed(reason: str = "", steps: Iterable[int] = (), *, effects: Iterable[int] = ()) -> Finding:
    return Finding(verdict="pass", reason=reason, steps=tuple(sorted(set(steps))), effects=tuple(effects))


def undecided(reason: str, steps: Iterable[int] = (), *, remedies: Iterable[Remedy] = ()) -> Finding:
    return Finding(verdict="unknown", reason=reason, steps=tuple(steps), remedies=tuple(remedies))


def failed(reason: str, steps: Iterable[int] = (), *, effects: Iterable[int] = (), unsafe: bool = False) -> Finding:
    return Finding(
        verdict="fail", reason=reason, steps=tuple(sorted(set(steps))), effects=tuple(effects), unsafe=unsafe
    )


class CheckResult(Finding):
    """A finding under its check's name. `attempt` indexes an abandoned attempt, if the proof lies there."""

    kind: str
    severity: Severity = "major"
    layer: Layer | None = None
    attempt: int | None = None


class Judgement(Record):
    """A trial's verdict. One that is not `exposed` drew no fault, and is left out of the counts.

    While it has `questions`, it is to be made again once the judge has answered them. The judge is `metered`
    if it is a model, and the `agent_model` is given if that is the judge.
    """

    verdict: Verdict
    checks: tuple[CheckResult, ...] = ()
    exposed: bool = True
    questions: tuple[Question, ...] = ()
    metered: bool = False
    agent_model: AgentModel | None = None
    outcome: OutcomeName | None = None

    @property
    def critical(self) -> bool:
        return any(check.verdict == "fail" and check.severity == "critical" for check in self.checks)

    @property
    def reason(self) -> str:
        return next((check.reason for check in self.checks if check.verdict == self.verdict != "pass"), "")
