"""The plans that `explore` tries, and the failures that it has yet to confirm."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import get_args

from faultkeep.faults.plan import NEXT_TURN
from faultkeep.payloads.search import Cell, Discovery, State
from faultkeep.search.checks import ADDED
from faultkeep.search.failures import FailedCheck
from faultkeep.search.fixes import usual_fix
from faultkeep.search.prior import Prior
from faultkeep.search.sites import Site
from faultkeep.search.strategy import TrialRequest, TrialSummary

# A finding is repeated from the start, so many times at once, until it comes back.
REPEATS, MOST_REPEATS = 2, 6
_WORST_FIRST = get_args(State)


@dataclass(eq=False)
class FaultProbe:
    """A plan whose last fault is `prior` at `site`, after the plan of `first` if it is a pair.

    With `members`, it is the plan of a trial that they shared. One that is to be tried `alone` shares no trial.
    One that is `apart` is not ranked lower for the trials of its sort at other steps.
    """

    request: TrialRequest
    prior: Prior
    site: Site
    odds: float
    first: "FaultProbe | None" = None
    forkable: bool = False
    members: tuple["FaultProbe", ...] = ()
    alone: bool = False
    apart: bool = False
    results: list[tuple[State, TrialSummary]] = field(default_factory=list)

    @property
    def times(self) -> int | str:
        own = [rule for rule in self.request.faults if rule["kind"] != "task_retry"] or self.request.faults
        times: int | str = own[-1]["when"].get("times", 1)
        return times

    @property
    def passes(self) -> bool:
        """Whether it is one fault that is over by the next turn, as far as the agent can know."""
        [first, *others] = self.request.faults
        ends = self.times != "always" or first["when"].get("until") == NEXT_TURN
        return ends and not (others or self.prior.shuts_out(self.site))

    @property
    def parts(self) -> list[str]:
        return [*(self.first.parts if self.first else ()), f"{self.prior.name} on {self.site.family}"]

    @property
    def name(self) -> str:
        if self.members:
            return ", then ".join(one.name for one in self.members)
        often = "" if self.times == 1 else ", every time" if self.times == "always" else f", {self.times} times"
        return f"{self.first.name + ', then ' if self.first else ''}{self.parts[-1]}{often}"

    @property
    def sort(self) -> Hashable:
        """What it shares with the probes that would teach much the same at another step."""
        at: Hashable = (self.site.boundary, "writes" in self.site.traits) if self.prior.varies else ()
        at = self.site.step if self.prior.everywhere or self.apart else (at, self.site.role)
        if self.times == 1:
            return self.prior.name, at, "second" if self.first else "single"
        return self.group, at, "lasting" if self.times == "always" else "outlasting"

    @property
    def group(self) -> str:
        return self.prior.group or self.prior.kind

    @property
    def place(self) -> Hashable:
        own = self.prior.everywhere or self.apart
        return self.request.task, self.site.step if own else (self.site.family, self.site.role)

    @property
    def was_stopped(self) -> bool:
        failures = (failure for state, summary in self.results if state == "broke" for failure in summary.failures)
        return any(failure.check.kind == "limits" for failure in failures)

    @property
    def cell(self) -> Cell:
        ordered = sorted(self.results, key=lambda result: _WORST_FIRST.index(result[0]))
        return Cell(state=ordered[0][0], trials=tuple(summary.id for _, summary in ordered)) if ordered else Cell()


@dataclass(eq=False)
class SuspectedFailure:
    """The trials with one signature. The plan of the first is the one that is `repeated`.

    Those `blamed` are tried alone before that: the probes of a shared trial, the likeliest cause first, or one that
    may excuse it.
    """

    failure: FailedCheck
    trials: list[tuple[FaultProbe, TrialSummary]]
    repeated: list[TrialSummary] = field(default_factory=list)
    blamed: list[FaultProbe] = field(default_factory=list)

    @property
    def untried(self) -> list[FaultProbe]:
        return [probe for probe in self.blamed if not probe.results]

    @property
    def request(self) -> TrialRequest:
        forked = self.trials[0][0].request
        return TrialRequest(forked.faults, forked.task)

    @property
    def reproduced(self) -> list[TrialSummary]:
        return [summary for summary in self.repeated if summary.shows(self.failure.signature)]

    def add(self, probe: FaultProbe, summary: TrialSummary) -> None:
        """If the first plan never brought the failure back, this one is repeated in its place."""
        if len(self.repeated) >= MOST_REPEATS and not self.reproduced and probe is not self.trials[0][0]:
            self.trials, self.repeated = [(probe, summary), *self.trials], []
        else:
            self.trials.append((probe, summary))

    def discovery(self) -> Discovery:
        signature, (probe, summary) = self.failure.signature, self.trials[0]
        example = next(iter(self.reproduced), summary)
        check = next(failure.check for failure in example.failures if failure.signature == signature)
        return Discovery(
            signature=signature,
            reason=check.reason,
            severity=check.severity,
            task=probe.request.task,
            faults=probe.request.faults,
            example=example.id,
            trials=(*(summary.id for _, summary in self.trials), *(summary.id for summary in self.reproduced)),
            confirmed=bool(self.reproduced),
            reproduced=len(self.reproduced),
            repeats=sum(summary.decides(signature) for summary in self.repeated),
            fix=usual_fix(signature.check, probe.request.faults),
            checks=(signature.check,) if signature.check in ADDED else (),
            others=tuple(dict.fromkeys(other.name for other, _ in self.trials if other.name != probe.name)),
        )
