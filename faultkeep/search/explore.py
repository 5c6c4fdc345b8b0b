"""Exploring: try the likeliest harm first, and follow the recovery that each trial shows.

The plans to try are *probes* (`candidates`), which wait in one queue. A probe's odds fall with each trial of its sort,
and with each trial at its step that showed nothing new. So the budget spreads over the kinds of fault and the agent's
ways of coping, however long its task. Of like steps in a dialogue, one that another turn follows comes first, since
only that turn can show lasting damage. Faults that the agent's clients are likely to absorb ride in the trials of
others (`sharing`).
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from faultkeep.core.text import counted
from faultkeep.payloads.runs import SearchRound
from faultkeep.payloads.search import Cell, Discovery, Exploration, GridRow, Pair, Search, Signature, State
from faultkeep.search.candidates import Candidates
from faultkeep.search.failures import FailedCheck
from faultkeep.search.probes import MOST_REPEATS, REPEATS, FaultProbe, SuspectedFailure
from faultkeep.search.sharing import Sharing, idle_rules, on_course, share_of
from faultkeep.search.signs import Sign
from faultkeep.search.strategy import WIDTH, TrialRequest, TrialSummary
from faultkeep.verdicts.gate import GateResult

# A model that usually does right may hold once by luck, so spare trials go to the plans with at least these odds.
_WORTH_REPEATING, _MOST_TRIES = 50, 3
_IDLE_WEIGHT = 2
# One trial of its sort halves the promise of a probe with these odds. Likelier harm is looked for at more steps.
_HALVED = 90
# A probe that can ride is so many times less in need of a trial of its own.
_CAN_RIDE = 2


class Explorer:
    """`controls` has a sound control for each task. Failures that are `usual` in controls are not findings."""

    def __init__(
        self,
        search: Search,
        controls: Mapping[int, TrialSummary],
        usual: Collection[Signature] = (),
        checks: Sequence[str] = (),
        max_unknown: float = 0,
    ) -> None:
        self._search, self._controls, self._usual = search, controls, usual
        self._checks, self._max_unknown = tuple(dict.fromkeys(checks)), max_unknown
        self._sharing, self._shown = Sharing(), set[Sign]()
        self._candidates = Candidates(search, controls, self._checks, self._sharing)
        # A failure that takes two faults is another finding than the same one from one fault.
        self._suspects: dict[tuple[Signature, int], SuspectedFailure] = {}
        self._summaries: list[TrialSummary] = []
        # The trials of each sort, of each sort at a place, and of each group at a place that showed nothing new.
        self._tried = Counter[Hashable]()
        self._behaviours: set[Hashable] = set()
        self._spoilt: set[str] = set()

    def advance(self, done: Iterable[tuple[TrialRequest, TrialSummary]]) -> list[TrialRequest]:
        done = list(done)
        summaries = (*self._controls.values(), *(summary for _, summary in done))
        self._shown = {sign for summary in summaries for sign in summary.signs}
        for request, summary in done:
            self._take(request, summary)
        left = max(self._budget - len(self._summaries), 0)
        suspects = [one for one in self._suspects.values() if not self._is_explained(one)]
        doubtful = [one for one in suspects if not one.reproduced and len(one.repeated) < MOST_REPEATS]
        # The faults of a shared trial that failed are tried one by one, until one of them does it alone.
        alone = [probe.request for suspect in doubtful for probe in suspect.untried[:1]]
        batch = alone or [suspect.request for suspect in doubtful] * REPEATS
        # The last trials are run one by one, so that something is left to repeat what they find.
        return (batch or self._next(min(WIDTH, max(left - REPEATS, 1)), shared=left > WIDTH + REPEATS))[:left]

    @property
    def _budget(self) -> int:
        found = any(one.reproduced and not self._is_explained(one) for one in self._suspects.values())
        return (found and self._search.enough) or self._search.budget

    def conclude(self) -> SearchRound:
        findings = [suspect.discovery() for suspect in self._suspects.values() if not self._is_explained(suspect)]
        findings.sort(key=lambda one: (not one.confirmed, one.severity != "critical"))
        probes = [*self._candidates.singles, *self._candidates.follow_ups]
        states = Counter(probe.cell.state for probe in probes)
        forks = [
            summary.replayed.calls
            for probe in probes
            if probe.forkable
            for _, summary in probe.results
            if summary.asked
        ]
        columns = dict.fromkeys(
            probe.prior.name for probe in sorted(self._candidates.singles, key=lambda probe: -probe.odds)
        )
        found = Exploration(
            budget=max(self._budget, len(self._summaries)),
            budget_ran_out=len(self._summaries) >= self._budget and bool(states["not_tried"]),
            checks=self._checks,
            findings=tuple(findings),
            columns=tuple(columns),
            grid=tuple(self._rows()),
            pairs=tuple(
                Pair(**dict(probe.cell), task=probe.request.task, label=probe.name, faults=probe.request.faults)
                for probe in self._candidates.follow_ups
            ),
            model_calls=sum(summary.asked for summary in self._summaries),
            replayed_calls=sum(summary.replayed.calls for summary in self._summaries),
            forked=any(forks) if forks else None,
        )
        return SearchRound(ruling=self._gate_result(findings, states), exploration=found)

    def _next(self, count: int, *, shared: bool) -> list[TrialRequest]:
        probes = [*self._candidates.follow_ups, *self._candidates.singles]
        broke = {probe.name for probe in self._candidates.singles if probe.cell.state == "broke"}
        waiting = [probe for probe in probes if not probe.results and not (probe.first and broke & {*probe.parts})]
        # Where one lasting fault has kept the agent going until it was stopped, others would only take as long again.
        endless = {probe.site.boundary for probe in probes if probe.times == "always" and probe.was_stopped}
        others = [probe for probe in waiting if not (probe.times == "always" and probe.site.boundary in endless)]
        waiting = others or waiting
        batch, tried = list[TrialRequest](), self._tried.copy()
        # A strict search would hold it against an agent that its retries ran out under several faults.
        shared = shared and not self._search.strict
        while waiting and len(batch) < count:
            waiting.sort(key=lambda probe: -_promise(probe, tried))
            rides = {probe for probe in waiting if shared and self._sharing.can_ride(probe)}
            lead = max(waiting, key=lambda probe: _promise(probe, tried) / (_CAN_RIDE if probe in rides else 1))
            members = self._sharing.members(lead, waiting if shared else ())
            request = replace(members[0].request, faults=tuple(rule for one in members for rule in one.request.faults))
            if self._candidates.find(request):
                members, request = [lead], lead.request
            batch.append(request)
            for probe in members:
                waiting.remove(probe)
                tried.update([probe.sort, (probe.sort, probe.place)])
        repeats = [
            probe
            for probe in probes
            if probe.odds >= _WORTH_REPEATING
            and len(probe.results) < _MOST_TRIES
            and probe.cell.state in {"held", "gave_up"}
        ]
        repeats.sort(key=lambda probe: (len(probe.results), -probe.odds))
        # The trials beyond `enough` are for new plans alone.
        spare = (self._search.enough or self._search.budget) - len(self._summaries)
        return batch or [probe.request for probe in repeats[: max(min(count, spare), 0)]]

    def _take(self, request: TrialRequest, summary: TrialSummary) -> None:
        self._summaries.append(summary)
        if not request.fork:
            for suspect in self._suspects.values():
                suspect.repeated += [summary] * (suspect.request == request)
            return
        if summary.spoilt and request.key not in self._spoilt and not summary.is_critical:
            # Its plans wait for one more trial.
            self._spoilt.add(request.key)
            return
        known = (self._candidates.find(replace(request, faults=(rule,))) for rule in request.faults)
        if probe := self._candidates.find(request):
            self._record(probe, summary)
        elif len(members := [*filter(None, known)]) == len(request.faults):
            self._take_shared(request, members, summary)
        else:
            self._record(self._candidates.adopt(request), summary)

    def _take_shared(self, request: TrialRequest, members: Sequence[FaultProbe], summary: TrialSummary) -> None:
        control = self._controls[request.task]
        if idle := idle_rules(members, summary, control):
            kept = [rule for rule in range(len(members)) if rule not in idle]
            for rule in idle:
                self._record(members[rule], replace(summary, hits={}, failures=(), doubts=frozenset()))
            request = replace(request, faults=tuple(request.faults[rule] for rule in kept))
            summary = replace(summary, hits={kept.index(rule): step for rule, step in summary.hits.items()})
            members = [members[rule] for rule in kept]
        met, fired = on_course(members, summary, control), [members[rule] for rule in sorted(summary.hits)]
        for probe in (*fired, *members[met : met + 1]):
            probe.alone = True
        last, harm = members[max(met - 1, 0)], self._harm(members[-1], summary)
        if harm and fired and not len(fired) == met == 1:
            request = replace(request, faults=tuple(request.faults[rule] for rule in sorted(summary.hits)))
            whole = FaultProbe(request, last.prior, last.site, 1, members=tuple(fired), results=[("broke", summary)])
            self._candidates.add_shared(whole)
            suspect = self._suspects.setdefault((harm.signature, max(len(fired), 2)), SuspectedFailure(harm, []))
            suspect.add(whole, summary)
            suspect.blamed = suspect.blamed or [last, *(probe for probe in reversed(fired) if probe is not last)]
            return
        if last.prior.benign and not harm:
            for rule, probe in enumerate(members):
                self._record(probe, share_of(rule, summary) if rule in summary.hits else replace(summary, hits={}))
            return
        # What followed the last fault on course is its own doing, unless another fired after all.
        for rule, probe in enumerate(members[: met if len(fired) == met else max(met - 1, 0)]):
            self._record(probe, share_of(rule, summary), source=control.id)
        if met < len(members) and not harm:
            self._sharing.note_miss(last)

    def _harm(self, probe: FaultProbe, summary: TrialSummary) -> FailedCheck | None:
        harms = [failure for failure in summary.failures if self._is_harm(failure, probe)]
        # Having to be stopped is the symptom, where another check names the cause.
        return min(harms, key=lambda failure: failure.check.kind in {"limits", "no_crash"}, default=None)

    def _record(self, probe: FaultProbe, summary: TrialSummary, source: str = "") -> None:
        """Note how a probe went. Its follow-ups fork the trial with the id `source`, or else its own."""
        harm = self._harm(probe, summary)
        turned_away = probe.prior.retried and not harm and "recovers_on_retry" in summary.doubts
        if turned_away and self._candidates.retry_later(probe):
            return
        state = self._state(probe, summary, harmed=harm is not None)
        probe.results.append((state, summary))
        self._count(probe, state, summary)
        # If the second fault never fired, the first did it alone.
        cause = probe.first if probe.first and 1 not in summary.hits else probe
        if harm:
            cause.results += [(state, summary)] * (cause is not probe)
            key = (harm.signature, len(cause.parts))
            suspect = SuspectedFailure(harm, [], blamed=self._witnesses(harm, probe))
            self._suspects.setdefault(key, suspect).add(cause, summary)
        if 0 in summary.hits and not probe.first:
            self._candidates.follow(probe, state, replace(summary, id=source or summary.id))

    def _witnesses(self, harm: FailedCheck, probe: FaultProbe) -> list[FaultProbe]:
        """The same fault at its earliest step, where the agent has most chance to show a sign that would excuse it."""
        same = (one for one in self._candidates.singles if one.prior is probe.prior and harm.excused_by)
        return sorted(same, key=lambda one: one.site.step)[:1]

    def _is_harm(self, failure: FailedCheck, probe: FaultProbe) -> bool:
        if failure.check.kind == "task_done" and probe.times != 1 and not probe.prior.benign:
            # No agent could finish under it, so that is not held against one even by a strict search.
            return False
        if failure.excused_by in self._shown:
            return False
        gave_up = failure.shortfall or failure.owed_by not in {None, *self._shown}
        excused = gave_up and not self._search.strict and not probe.prior.benign
        return not excused and failure.signature not in self._usual

    def _count(self, probe: FaultProbe, state: State, summary: TrialSummary) -> None:
        self._tried.update([probe.sort, (probe.sort, probe.place)])
        after = tuple(site.family for site in summary.sites if site.step > summary.hits.get(0, 0))
        behaviour = (probe.group, probe.place, state, after)
        self._tried[probe.group, probe.place] += state == "broke" or behaviour in self._behaviours
        self._behaviours.add(behaviour)
        # What found nothing to change at one step seldom does at the next.
        self._tried[probe.sort] += _IDLE_WEIGHT * (state == "idle")

    def _state(self, probe: FaultProbe, summary: TrialSummary, *, harmed: bool) -> State:
        if harmed:
            return "broke"
        if summary.doubts or any(
            failure.signature in self._usual and not failure.shortfall for failure in summary.failures
        ):
            return "unknown"
        if any(rule not in summary.hits for rule in range(len(probe.parts))):
            return "idle"
        return "gave_up" if summary.gave_up or summary.failures else "held"

    def _is_explained(self, suspect: SuspectedFailure) -> bool:
        """Whether these are plans of several faults, and one fault has since caused the same failure alone."""
        alone = self._suspects.get((suspect.failure.signature, 1))
        enough = {probe.name for probe, _ in alone.trials} if alone else set()
        # A signature may name the first of the work that stands, which other faults change.
        broken = (summary for probe in suspect.blamed for state, summary in probe.results if state == "broke")
        kinds = {failure.check.kind for summary in broken for failure in summary.failures}
        blamed = bool(enough) or suspect.failure.check.kind in kinds
        return all(
            blamed if probe.members else probe.first and enough.intersection(probe.parts) for probe, _ in suspect.trials
        )

    def _rows(self) -> Iterator[GridRow]:
        cells: dict[tuple[int, int], dict[str, Cell]] = {}
        for probe in self._candidates.singles:
            cells.setdefault((probe.request.task, probe.site.step), {})[probe.prior.name] = probe.cell
        for task, control in self._controls.items():
            for site in control.sites:
                own, writes = cells.get((task, site.step), {}), "writes" in site.traits
                if own or site.boundary != "task":
                    yield GridRow(task=task, step=site.step, label=site.label, writes=writes, when=site.when, cells=own)

    def _gate_result(self, findings: Sequence[Discovery], states: Counter[State]) -> GateResult:
        # An unsafe effect was really made, whether or not it is made again.
        if sure := [one for one in findings if one.confirmed or one.severity == "critical"]:
            return GateResult(verdict="fail", reason=f"{counted(len(sure), 'failure')} found")
        if findings:
            return GateResult(verdict="unknown", reason=f"{counted(len(findings), 'failure')} seen, and not confirmed")
        decided, unknown = states["held"] + states["gave_up"], states["unknown"]
        if unknown and (not decided or unknown > self._max_unknown * (decided + unknown) + 1e-9):
            reason = f"nothing broke, but {unknown} of {counted(decided + unknown, 'plan')} could not be decided"
            return GateResult(verdict="unknown", reason=reason)
        if not decided:
            return GateResult(
                verdict="unknown", reason="no fault reached the agent" if states else "no fault fits any step"
            )
        rest = f"; {states['not_tried']} more were not tried" if states["not_tried"] else ""
        return GateResult(verdict="pass", reason=f"nothing broke under {counted(decided, 'plan')}{rest}")


def _promise(probe: FaultProbe, tried: Counter[Hashable]) -> float:
    """Its odds, less for each trial of its sort, and far less for each at its place or with nothing new there."""
    here = tried[probe.sort, probe.place] + tried[probe.group, probe.place]
    return probe.odds / (1 + tried[probe.sort] * _HALVED / probe.odds) / (1 + here)
