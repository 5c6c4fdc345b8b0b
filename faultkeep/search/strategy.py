"""What `explore` and `shrink` have in common: they ask for trials, and are told how each went."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Protocol

from faultkeep.core.data import canonical
from faultkeep.payloads.runs import SearchRound
from faultkeep.payloads.search import Plan, Signature, Spent
from faultkeep.search.failures import FailedCheck
from faultkeep.search.signs import Sign
from faultkeep.search.sites import Site

# No strategy waits on more trials than this at once, so what it finds does not depend on `concurrency`.
WIDTH = 4


@dataclass(frozen=True)
class TrialRequest:
    """A trial to run: from the start, or as a `fork` of the trial with that label."""

    faults: Plan
    task: int = 0
    fork: str = ""
    like: str = ""

    @property
    def key(self) -> str:
        return canonical([self.faults, self.task, self.fork, self.like])


@dataclass(frozen=True)
class TrialSummary:
    """How a trial went. `doubts` are the kinds of check that could not decide. The agent `gave_up` if it crashed
    or left work undone. A fault may have `killed` it. It was sent so many `turns`.
    It is `spoilt` if the agent gave up on a call only because Faultkeep was slow.

    `hits` has the step at which each rule first fired, unless it had first missed the one that it aimed at.
    `asked` counts its model calls, `replayed` or not.
    """

    id: str
    failures: tuple[FailedCheck, ...] = ()
    doubts: Set[str] = frozenset()
    gave_up: bool = False
    turns: int = 0
    killed: bool = False
    spoilt: bool = False
    hits: Mapping[int, int] = field(default_factory=dict)
    sites: tuple[Site, ...] = ()
    signs: Set[Sign] = frozenset()
    asked: int = 0
    replayed: Spent = field(default_factory=Spent)

    @property
    def label(self) -> str:
        return self.id.rpartition("/")[2]

    @property
    def is_critical(self) -> bool:
        return any(failure.check.severity == "critical" for failure in self.failures)

    def shows(self, signature: Signature) -> bool:
        return any(failure.signature == signature for failure in self.failures)

    def decides(self, signature: Signature) -> bool:
        return self.shows(signature) or not self.doubts & {signature.check, "infrastructure", "agent_started"}


class Strategy(Protocol):
    def advance(self, done: Iterable[tuple[TrialRequest, TrialSummary]]) -> list[TrialRequest]:
        """Take in the trials that are `done`, in order, and return the next requests. It is called once.

        Another version may have begun the search, so some may be trials that this one would not have asked for.
        """

    def conclude(self) -> SearchRound:
        """What has been found so far."""
