"""Exploring: try the likeliest harm first, and follow the recovery that each trial shows.

A *probe* is a plan to try. At first there is one for each fault at each step of a control. Trials then add more:

- Where the agent tried again, the fault is made to last. That shows all of its attempts, and whether they end.
- Where its client tried again at once, a single error would teach little, so errors last from the start at like steps.
- Where some layer took over after the first few attempts, the fault fires just so often, and that layer gets through.
- Where it made other calls to recover, a second fault is aimed at each.
- Where a wrapped function's exception ended the agent, the function returns the error instead.
- Where it showed a sign of being built for a harsh fault, such as resuming after a kill, that fault becomes fair.
- Where it timed out on one held reply and waited for another, that other never answers.
- Where it turned away a retry, or every message after a kill, the message comes again once any cooldown is over.

All probes wait in one queue. A probe's odds fall with each trial of its sort, and with each trial at its step that
showed nothing new. So the budget spreads over the kinds of fault and the agent's ways of coping, however long its task.
Of like steps in a dialogue, one that another turn follows comes first, since only that turn can show lasting damage.
Faults that the agent's clients are likely to absorb ride in the trials of others (`sharing`).
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from faultkeep.checks.recovery.recovers_on_retry import COOLDOWN
from faultkeep.core.data import canonical
from faultkeep.core.exchange import Boundary
from faultkeep.core.text import counted
from faultkeep.payloads.runs import SearchRound
from faultkeep.payloads.search import Cell, Discovery, Exploration, GridRow, Pair, Plan, Search, Signature, State
from faultkeep.search.failures import FailedCheck
from faultkeep.search.priors import PRIORS, Prior, retry_of
from faultkeep.search.probes import MOST_REPEATS, REPEATS, FaultProbe, SuspectedFailure
from faultkeep.search.sharing import Sharing, idle_rules, on_course, share_of
from faultkeep.search.signs import Sign
from faultkeep.search.sites import Site
from faultkeep.search.strategy import WIDTH, TrialRequest, TrialSummary
from faultkeep.verdicts.gate import GateResult

# A model that usually does right may hold once by luck, so spare trials go to the plans with at least these odds.
_WORTH_REPEATING, _MOST_TRIES = 50, 3
_RECOVERY_STEPS, _IDLE_WEIGHT, _ABSORBED = 3, 2, 4
# One trial of its sort halves the promise of a probe with these odds. Likelier harm is looked for at more steps.
_HALVED = 90
# A probe that can ride is so many times less in need of a trial of its own.
_CAN_RIDE = 2
# The seconds after which a retry that was turned away is sent again, and the odds that it will be once more.
_LATER, _SURE = COOLDOWN + 5, 100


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
        self._priors = [prior for prior in PRIORS if self._is_wanted(prior)]
        self._singles: list[FaultProbe] = []
        self._follow_ups: list[FaultProbe] = []
        self._probes: dict[str, FaultProbe] = {}
        self._signs = {task: set(control.signs) for task, control in controls.items()}
        for task in controls:
            self._add_singles(task)
        # A failure that takes two faults is another finding than the same one from one fault.
        self._suspects: dict[tuple[Signature, int], SuspectedFailure] = {}
        self._summaries: list[TrialSummary] = []
        # The trials of each sort, of each sort at a place, and of each group at a place that showed nothing new.
        self._tried = Counter[Hashable]()
        self._behaviours: set[Hashable] = set()
        self._sharing, self._shown = Sharing(), set[Sign]()

    def advance(self, done: Iterable[tuple[TrialRequest, TrialSummary]]) -> list[TrialRequest]:
        done = list(done)
        summaries = (*self._controls.values(), *(summary for _, summary in done))
        self._shown = {sign for summary in summaries for sign in summary.signs}
        for request, summary in done:
            self._take(request, summary)
        left = max(self._search.budget - len(self._summaries), 0)
        suspects = [one for one in self._suspects.values() if not self._is_explained(one)]
        doubtful = [one for one in suspects if not one.reproduced and len(one.repeated) < MOST_REPEATS]
        # The faults of a shared trial that failed are tried one by one, until one of them does it alone.
        alone = [probe.request for suspect in doubtful for probe in suspect.untried[:1]]
        batch = alone or [suspect.request for suspect in doubtful] * REPEATS
        # The last trials are run one by one, so that something is left to repeat what they find.
        return (batch or self._next(min(WIDTH, max(left - REPEATS, 1)), shared=left > WIDTH + REPEATS))[:left]

    def conclude(self) -> SearchRound:
        findings = [suspect.discovery() for suspect in self._suspects.values() if not self._is_explained(suspect)]
        findings.sort(key=lambda one: (not one.confirmed, one.severity != "critical"))
        probes = [*self._singles, *self._follow_ups]
        states = Counter(probe.cell.state for probe in probes)
        forks = [
            summary.replayed.calls
            for probe in probes
            if probe.forkable
            for _, summary in probe.results
            if summary.asked
        ]
        columns = dict.fromkeys(probe.prior.name for probe in sorted(self._singles, key=lambda probe: -probe.odds))
        found = Exploration(
            budget=self._search.budget,
            budget_ran_out=len(self._summaries) >= self._search.budget and bool(states["not_tried"]),
            checks=self._checks,
            findings=tuple(findings),
            columns=tuple(columns),
            grid=tuple(self._rows()),
            pairs=tuple(
                Pair(**dict(probe.cell), task=probe.request.task, label=probe.name, faults=probe.request.faults)
                for probe in self._follow_ups
            ),
            model_calls=sum(summary.asked for summary in self._summaries),
            replayed_calls=sum(summary.replayed.calls for summary in self._summaries),
            forked=any(forks) if forks else None,
        )
        return SearchRound(ruling=self._gate_result(findings, states), exploration=found)

    def _is_named(self, prior: Prior) -> bool:
        return not {"all", prior.kind, prior.name}.isdisjoint(self._search.only)

    def _is_wanted(self, prior: Prior) -> bool:
        return (self._is_named(prior) or not self._search.only) and prior.checks <= {*self._checks}

    def _add_singles(self, task: int) -> None:
        control = self._controls[task]
        last = max((site.turn for site in control.sites), default=0)
        # Of two like steps the later comes first, since it is cheaper to fork.
        latest = control.sites[::-1]
        followed = sorted(latest, key=lambda site: site.turn == last)
        for prior in self._priors:
            harsh = self._is_named(prior) or not self._signs[task].isdisjoint(prior.fair_if)
            for site in latest if prior.late else followed:
                self._add(self._singles, self._probe(task, control, prior, site, prior.at(site, harsh=harsh)))

    def _add(self, probes: list[FaultProbe], probe: FaultProbe) -> None:
        if probe.odds and self._probes.setdefault(_plan_key(probe.request), probe) is probe:
            probes.append(probe)

    def _probe(
        self, task: int, source: TrialSummary, prior: Prior, site: Site, odds: float, first: FaultProbe | None = None
    ) -> FaultProbe:
        faults = (*(first.request.faults if first else ()), *prior.plan(site))
        # The fork must draw what its source drew, or the first fault of a pair might change something else.
        request = TrialRequest(faults, task, fork=source.label, like=source.label if first else "")
        forkable = any(one.boundary == "model" and one.step < site.step for one in source.sites)
        return FaultProbe(request, prior, site, odds, first, forkable)

    def _next(self, count: int, *, shared: bool) -> list[TrialRequest]:
        probes = [*self._follow_ups, *self._singles]
        broke = {probe.name for probe in self._singles if probe.cell.state == "broke"}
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
            if _plan_key(request) in self._probes:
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
        return batch or [probe.request for probe in repeats[:count]]

    def _take(self, request: TrialRequest, summary: TrialSummary) -> None:
        self._summaries.append(summary)
        if not request.fork:
            for suspect in self._suspects.values():
                suspect.repeated += [summary] * (suspect.request == request)
            return
        known = (self._probes.get(_plan_key(replace(request, faults=(rule,)))) for rule in request.faults)
        if probe := self._probes.get(_plan_key(request)):
            self._record(probe, summary)
        elif len(members := [*filter(None, known)]) == len(request.faults):
            self._take_shared(request, members, summary)
        else:
            self._record(self._adopt(request), summary)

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
            self._add(self._follow_ups, whole)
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
        if probe.prior.retried and not harm and "recovers_on_retry" in summary.doubts and self._retry_later(probe):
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
            self._follow(probe, state, replace(summary, id=source or summary.id))

    def _witnesses(self, harm: FailedCheck, probe: FaultProbe) -> list[FaultProbe]:
        """The same fault at its earliest step, where the agent has most chance to show a sign that would excuse it."""
        same = (one for one in self._singles if one.prior is probe.prior and harm.excused_by)
        return sorted(same, key=lambda one: one.site.step)[:1]

    def _retry_later(self, probe: FaultProbe) -> bool:
        """Have a probe whose retry was turned away wait out any cooldown. False if it has done that."""
        request = replace(probe.request, faults=(probe.request.faults[0], retry_of(probe.site, _LATER)))
        if _plan_key(request) in self._probes:
            return False
        self._probes[_plan_key(request)], probe.request, probe.odds = probe, request, _SURE
        return True

    def _adopt(self, request: TrialRequest) -> FaultProbe:
        """A probe for a trial that an earlier release planned, so that what it found is kept."""
        kinds, when = "+".join(rule["kind"] for rule in request.faults), request.faults[-1]["when"]
        site = Site(0, "tool", "", when, str(when.get("tool", "model")), "", frozenset(), frozenset())
        self._add(self._follow_ups, probe := FaultProbe(request, Prior(kinds), site, 1))
        return probe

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

    def _follow(self, probe: FaultProbe, state: State, summary: TrialSummary) -> None:
        """Add the probes that this trial gives reason for."""
        task, hits = probe.request.task, [site for site in summary.sites if site.hit]
        if not summary.signs <= self._signs.setdefault(task, set[Sign]()) and task in self._controls:
            self._signs[task] |= summary.signs
            self._add_singles(task)
        if probe.prior.kind == "latency" and "times_out" in self._signs[task]:
            self._add_silences(task)
        if probe.times == 1 and state in {"gave_up", "unknown"} and (turn := self._shut_out(task, summary)):
            prior = replace(probe.prior, retried=True, outlasts=0, leads=False, rides=False, title="retried")
            retry = FaultProbe(probe.request, prior, replace(probe.site, turn=turn), 0)
            if prior.checks <= {*self._checks} and self._retry_later(retry):
                self._follow_ups.append(retry)
        if hits and hits[0].identity != probe.site.identity:
            self._sharing.note_unsteady(probe)
        if not (hits and probe.prior.outlasts + probe.prior.leads):
            return
        later = [site for site in summary.sites if site.step > hits[0].step]
        attempt = (hits[0].identity, hits[0].idempotency_key)
        retries = len([*takewhile(lambda site: (site.identity, site.idempotency_key) == attempt, later)])
        if retries and probe.prior.leads:
            self._sharing.note_retry(probe)
        if probe.times == "always":
            # With no hit beyond those retries, the trial would be this one again.
            if probe.prior.leads and len(hits) > retries + 1 and not _is_critical(summary):
                self._repeat(probe, summary, retries + 1)
                if hits[0].boundary == "model" and hits[retries + 1].turn == hits[0].turn:
                    self._reach_fallback(probe, retries + 1)
            return
        if state == "broke":
            return
        if retries and probe.prior.leads:
            self._make_errors_last(task, hits[0].boundary)
        if state == "gave_up" and not (later or probe.prior.keys) and "wrapped_write" in probe.site.traits:
            for prior in (prior for prior in self._priors if prior.uncaught and prior.kind == probe.prior.kind):
                self._add(self._singles, self._probe(task, self._controls[task], prior, probe.site, prior.uncaught))
        recovery = self._recovery(task, summary, hits[-1].step)
        asked = [site for site in later if site.boundary == "model" and site.turn == hits[0].turn]
        again = asked if hits[0].boundary == "model" else recovery
        if probe.times == 1 and any(site.boundary == "model" or site.family == hits[0].family for site in again):
            self._repeat(probe, summary, "always")
        for site in recovery[:_RECOVERY_STEPS] if probe.prior.leads and hits[0].boundary != "model" else ():
            for prior in self._priors:
                odds = probe.odds * prior.at(site, second=True) / 100
                self._add(self._follow_ups, self._probe(task, summary, prior, site, odds, probe))

    def _shut_out(self, task: int, summary: TrialSummary) -> int:
        """The turn from which on an agent that gave up made no call after its fault, unlike its control. Or else 0."""
        if not summary.gave_up or task not in self._controls or {"serves", "saves"}.isdisjoint(self._signs[task]):
            return 0
        last = max(summary.sites, key=lambda site: site.step, default=None)
        if last and last.step == summary.hits[0] and summary.killed:
            return last.turn or 1
        later = (site.turn for site in self._controls[task].sites if last and site.turn > last.turn)
        return 0 if summary.crashed else min(later, default=0)

    def _repeat(self, probe: FaultProbe, summary: TrialSummary, times: int | str) -> None:
        request = TrialRequest(_firing(probe, times), probe.request.task, fork=summary.label, like=summary.label)
        self._add(self._follow_ups, FaultProbe(request, probe.prior, probe.site, probe.prior.outlasts))
        known = self._probes.get(_plan_key(request))
        if known and not known.results:
            known.odds = max(known.odds, probe.prior.outlasts)

    def _reach_fallback(self, probe: FaultProbe, times: int) -> None:
        """What takes over from a model after so many `times` is also tried where it would have to ask for a write."""
        control = self._controls[probe.request.task]
        prior = replace(probe.prior, times=times, leads=False, outlasts=0, group="fallback")
        for site in (site for site in control.sites if "commits" in site.traits):
            self._add(self._follow_ups, self._probe(probe.request.task, control, prior, site, probe.prior.outlasts))

    def _make_errors_last(self, task: int, boundary: Boundary) -> None:
        for one in self._singles:
            if (one.prior.name, one.request.task, one.site.boundary) == ("error", task, boundary) and not one.results:
                request = replace(one.request, faults=_firing(one, "always"))
                if _plan_key(request) not in self._probes:
                    self._add(self._follow_ups, replace(one, request=request, results=[]))
                    one.odds /= _ABSORBED

    def _add_silences(self, task: int) -> None:
        """An agent with no timeouts may wait for ever. One that has them should have one for each remote call."""
        held = [one for one in self._singles if (one.prior.kind, one.request.task) == ("latency", task) and one.results]
        for site in (one.site for one in held if "times_out" not in one.results[0][1].signs):
            remote = "served" in site.traits or site.boundary == "model"
            for prior in (prior for prior in self._priors if prior.unbounded and remote):
                self._add(self._singles, self._probe(task, self._controls[task], prior, site, prior.unbounded))

    def _recovery(self, task: int, summary: TrialSummary, step: int) -> list[Site]:
        """The calls after `step` that the control did not make, and a read that came right after."""
        usual = Counter(site.identity for site in self._controls[task].sites)
        calls = [site for site in summary.sites if site.boundary not in {"model", "task"}]
        first, recovery = next((site for site in calls if site.step > step), None), list[Site]()
        for site in calls:
            usual[site.identity] -= 1
            if site.step > step and (usual[site.identity] < 0 or (site is first and "rereads" in site.traits)):
                recovery.append(site)
        return recovery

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
        for probe in self._singles:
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


def _plan_key(request: TrialRequest) -> str:
    return canonical([request.task, request.faults])


def _firing(probe: FaultProbe, times: int | str) -> Plan:
    """The plan of a probe with one fault, which now fires so many `times`."""
    [rule] = probe.request.faults
    when = {key: value for key, value in rule["when"].items() if key != "times"}
    return ({**rule, "when": when if times == 1 else {**when, "times": times}},)


def _promise(probe: FaultProbe, tried: Counter[Hashable]) -> float:
    """Its odds, less for each trial of its sort, and far less for each at its place or with nothing new there."""
    here = tried[probe.sort, probe.place] + tried[probe.group, probe.place]
    return probe.odds / (1 + tried[probe.sort] * _HALVED / probe.odds) / (1 + here)


def _is_critical(summary: TrialSummary) -> bool:
    return any(failure.check.severity == "critical" for failure in summary.failures)
