"""Verdicts, the findings of checks, and their questions to the judge."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Literal

from pydantic import Field

from faultkeep.core.data import JsonObject, Record, canonical
from faultkeep.core.text import as_yaml

# A reply may raise further questions. After so many rounds, those are left open.
MOST_ROUNDS = 4
# In characters. A judge that saw only a part might miss what decides.
MOST_MATERIAL = 200_000
Verdict = Literal["pass", "fail", "unknown"]
Severity = Literal["critical", "major", "minor"]
Layer = Literal["detection", "diagnosis", "containment", "recovery", "communication"]
OutcomeName = Literal["complete", "untouched", "reverted", "partial", "repeated", "overwrote", "different", "extra"]


class Question(Record):
    """`ask` is Faultkeep's own words. `material` is other people's, and is never joined to them.

    The reply is one of `choices`; with none, a score from 0 to 1. `about` says what is judged, such as `step 3`.
    `key` is taken before secrets are masked, so that the check finds the reply again.
    """

    topic: str
    about: str
    ask: str
    choices: tuple[str, ...] = ()
    material: JsonObject
    key: str

    @classmethod
    def of(
        cls, topic: str, ask: str, material: JsonObject, choices: tuple[str, ...] = (), about: str = "the answer"
    ) -> "Question":
        # Such a question is never asked, so the rest need not be kept.
        material = {name: one[:MOST_MATERIAL] if isinstance(one, str) else one for name, one in material.items()}
        key = sha256(canonical([topic, about, ask, choices, material]).encode()).hexdigest()[:16]
        return cls(topic=topic, about=about, ask=ask, choices=choices, material=material, key=key)

    def unanswered(self, judge: str, trouble: str) -> "Grade":
        return Grade(question=self.key, about=self.about, judge=judge, trouble=trouble)


class Grade(Record):
    """A judge's reply to the question with this key: a `choice`, a `score`, or the `trouble` in getting either.

    One that is `reused` was given to another trial of the run, and cost nothing here.
    """

    question: str
    about: str = ""
    judge: str = ""
    choice: str = ""
    score: float | None = None
    reason: str = ""
    trouble: str = ""
    tokens: int = 0
    reused: bool = False


class AgentModel(Record):
    """How the agent called its model: the provider's `name` for it, the protocol, and the `credential` of its call."""

    name: str
    protocol: str
    credential: str = ""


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
    """A check's `verdict` and `reason`, with its proof: `steps` by their number, and `effects` by their `order`.

    An `unsafe` failure is harm already done. Nothing that follows can take it back, so it stands
    even when the trial is cut short or started again. `opinions` are the judge's, where it had a part in
    the verdict, and `asks` is what the check would still like to put to one. `remedies` would decide it.
    Where the proof holds several duplicates, `originals` are the effects that they repeat.
    """

    verdict: Verdict
    reason: str = ""
    steps: tuple[int, ...] = ()
    effects: tuple[int, ...] = ()
    originals: tuple[int, ...] = ()
    unsafe: bool = False
    opinions: tuple[Grade, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    asks: tuple[Question, ...] = Field((), exclude=True)


def passed(reason: str = "", steps: Iterable[int] = (), *, effects: Iterable[int] = ()) -> Finding:
    """Return a passing finding, with an optional `reason`, and the `steps` and `effects` that show it.

    Steps are given by `number`, and effects by `order`.
    """
    return Finding(verdict="pass", reason=reason, steps=tuple(sorted(set(steps))), effects=tuple(effects))


def undecided(reason: str, steps: Iterable[int] = (), *, remedies: Iterable[Remedy] = ()) -> Finding:
    """Return an `unknown` finding for `reason`, about the `steps` with these numbers. `remedies` would decide it."""
    return Finding(verdict="unknown", reason=reason, steps=tuple(steps), remedies=tuple(remedies))


def failed(reason: str, steps: Iterable[int] = (), *, effects: Iterable[int] = (), unsafe: bool = False) -> Finding:
    """Return a failing finding for `reason`, proved by `steps`, given by `number`, and `effects`, by `order`.

    `unsafe` marks harm already done: the failure is critical, and stands even if the trial is cut short.
    """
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
    if it is a model, and the `agent_model` is given if that is the judge. `stops_run` says why no trial should start
    after this control.
    """

    verdict: Verdict
    checks: tuple[CheckResult, ...] = ()
    exposed: bool = True
    questions: tuple[Question, ...] = ()
    metered: bool = False
    agent_model: AgentModel | None = None
    outcome: OutcomeName | None = None
    stops_run: str = ""

    @property
    def critical(self) -> bool:
        return any(check.verdict == "fail" and check.severity == "critical" for check in self.checks)

    @property
    def reason(self) -> str:
        return next((check.reason for check in self.checks if check.verdict == self.verdict != "pass"), "")
