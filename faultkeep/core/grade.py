"""What a check asks of the judge, and what the judge said."""

from hashlib import sha256

from faultkeep.core.data import JsonObject, Record, canonical

# A reply may raise further questions. After so many rounds, those are left open.
MOST_ROUNDS = 4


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
