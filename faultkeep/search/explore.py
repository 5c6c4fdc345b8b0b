"""Exploring: try the likeliest harm first, and follow the recovery that each trial shows.

A *probe* is a plan to try. At first there is one for each fault at each step of a control. Trials then add more:

- Where the agent tried again, the fault is made to last. That shows all of its attempts, and whether they end.
- Where its client tried again at once, a single error would teach little, so errors last from the start at like steps.
- Where some layer took over after the first few attempts, the fault fires just so often, and that layer gets through.
- Where it made other calls to recover, a second fault is aimed at each.
- Where a wrapped function's exception ended the agent, the function returns the error instead.
- Where it showed a sign of being built for a harsh fault, such as resuming after a kill, that fault becomes fair.
- Where it timed out on one tool's held reply and waited for another's, that other never answers.

All probes wait in one queue. A probe's odds fall with each trial of its sort, and with each trial at its step that
showed nothing new. So the budget spreads over the kinds of fault and the agent's ways of coping, however long its task.
Of like steps in a dialogue, one that another turn follows comes first, since only that turn can show lasting damage.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import get_args

from faultkeep.core.data import canonical
from faultkeep.core.exchange import Boundary
from faultkeep.core.text import counted
from faultkeep.payloads.runs import SearchRound
from faultkeep.payloads.search import Cell, Discovery, Exploration, GridRow, Pair, Plan, Search, Signature, State
from faultkeep.search.checks import ADDED
from faultkeep.search.failures import FailedCheck
from faultkeep.search.fixes import usual_fix
from faultkeep.search.priors import PRIORS, Prior
from faultkeep.search.sites import Sign, Site
from faultkeep.search.strategy import WIDTH, TrialRequest, TrialSummary
from faultkeep.verdicts.gate import GateResult

# A finding is repeated from the start, so many times at once, until it comes back.
_REPEATS, _MOST_REPEATS = 2, 6
# A model that usually does right may hold once by luck, so spare trials go to the plans with at least these odds.
_WORTH_REPEATING, _MOST_TRIES = 50, 3
_RECOVERY_STEPS, _IDLE_WEIGHT, _ABSORBED = 3, 2, 4
# One trial of its sort halves the promise of a probe with these odds. Likelier harm is looked for at more steps.
_HALVED = 70
_WORST_FIRST = get_args(State)


@dataclass(eq=False)
class _Probe:
    """A plan whose last fault is `prior` at `site`, after the plan of `first` if it is a pair."""

    request: TrialRequest
    prior: Prior
    site: Site
    odds: float
    first: "_Probe | None" = None
    forkable: bool = False
    results: list[tuple[State, TrialSummary]] = field(default_factory=list)

    @property
    def times(self) -> int | str:
        times: int | str = self.request.faults[-1]["when"].get("times", 1)
        return times

    @property
    def parts(self) -> list[str]:
        return [*(self.first.parts if self.first else ()), f"{self.prior.name} on {self.site.family}"]

    @property
    def name(self) -> str:
        often = "" if self.times == 1 else ", every time" if self.times == "always" else f", {self.times} times"
        return f"{self.first.name + ', then ' if self.first else ''}{self.parts[-1]}{often}"

    @property
    def sort(self) -> Hashable:
        """What it shares with the probes that would teach much the same at another step."""
        at = (self.site.boundary, "writes" in self.site.traits) if self.prior.varies else ()
        if self.times == 1:
            return self.prior.name, at, "second" if self.first else "single"
        return self.group, at, "lasting" if self.times == "always" else "outlasting"

    @property
    def group(self) -> str:
        return self.prior.group or self.prior.kind

    @property
    def place(self) -> Hashable:
        return self.request.task, self.site.family

    @property
    def cell(self) -> Cell:
        ordered = sorted(self.results, key=lambda result: _WORST_FIRST.index(result[0]))
        return Cell(state=ordered[0][0], trials=tuple(summary.id for _, summary in ordered)) if ordered else Cell()


@dataclass(eq=False)
class _Suspect:
    """The trials with one signature. The plan of the first is the one that is `repeated`."""

    failure: FailedCheck
    trials: list[tuple[_Probe, TrialSummary]]
    repeated: list[TrialSummary] = field(default_factory=list)

    @property
    def request(self) -> TrialRequest:
        forked = self.trials[0][0].request
        return TrialRequest(forked.faults, forked.task)

    @property
    def reproduced(self) -> list[TrialSummary]:
        return [summary for summary in self.repeated if summary.shows(self.failure.signature)]

    def add(self, probe: _Probe, summary: TrialSummary) -> None:
        """If the first plan never brought the failure back, this one is repeated in its place."""
        if len(self.repeated) >= _MOST_REPEATS and not self.reproduced and probe is not self.trials[0][0]:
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
        self._singles: list[_Probe] = []
        self._follow_ups: list[_Probe] = []
        self._probes: dict[str, _Probe] = {}
        self._signs = {task: set(control.signs) for task, control in controls.items()}
        for task in controls:
            self._add_singles(task)
        # A failure that takes two faults is another finding than the same one from one fault.
        self._suspects: dict[tuple[Signature, int], _Suspect] = {}
        self._summaries: list[TrialSummary] = []
        # The trials of each sort, of each sort at a place, and of each group at a place that showed nothing new.
        self._tried = Counter[Hashable]()
        self._behaviours: set[Hashable] = set()

    def advance(self, done: Iterable[tuple[TrialRequest, TrialSummary]]) -> list[TrialRequest]:
        for request, summary in done:
            self._take(request, summary)
        left = max(self._search.budget - len(self._summaries), 0)
        doubtful = [one for one in self._suspects.values() if not one.reproduced and len(one.repeated) < _MOST_REPEATS]
        batch = [suspect.request for suspect in doubtful] * _REPEATS
        # The last trials are run one by one, so that something is left to repeat what they find.
        return (batch or [probe.request for probe in self._next(min(WIDTH, max(left - _REPEATS, 1)))])[:left]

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
        return (self._is_named(prior) or not self._search.only) and prior.needs in {"", *self._checks}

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

    def _add(self, probes: list[_Probe], probe: _Probe) -> None:
        if probe.odds and self._probes.setdefault(_plan_key(probe.request), probe) is probe:
            probes.append(probe)

    def _probe(
        self, task: int, source: TrialSummary, prior: Prior, site: Site, odds: float, first: _Probe | None = None
    ) -> _Probe:
        faults = (*(first.request.faults if first else ()), prior.rule(site))
        # The fork must draw what its source drew, or the first fault of a pair might change something else.
        request = TrialRequest(faults, task, fork=source.label, like=source.label if first else "")
        forkable = any(one.boundary == "model" and one.step < site.step for one in source.sites)
        return _Probe(request, prior, site, odds, first, forkable)

    def _next(self, count: int) -> list[_Probe]:
        probes = [*self._follow_ups, *self._singles]
        broke = {probe.name for probe in self._singles if probe.cell.state == "broke"}
        waiting = [probe for probe in probes if not probe.results and not (probe.first and broke & {*probe.parts})]
        batch, tried = list[_Probe](), self._tried.copy()
        while waiting and len(batch) < count:
            batch.append(best := max(waiting, key=lambda probe: _promise(probe, tried)))
            waiting.remove(best)
            tried.update([best.sort, (best.sort, best.place)])
        repeats = [
            probe
            for probe in probes
            if probe.odds >= _WORTH_REPEATING
            and len(probe.results) < _MOST_TRIES
            and probe.cell.state in {"held", "gave_up"}
        ]
        return batch or sorted(repeats, key=lambda probe: (len(probe.results), -probe.odds))[:count]

    def _take(self, request: TrialRequest, summary: TrialSummary) -> None:
        self._summaries.append(summary)
        if not request.fork:
            for suspect in self._suspects.values():
                suspect.repeated += [summary] * (suspect.request == request)
            return
        probe = self._probes.get(_plan_key(request)) or self._adopt(request)
        if probe.times != 1:
            # No agent could finish under it, so that is not held against one even by a strict search.
            summary = replace(summary, failures=tuple(f for f in summary.failures if f.check.kind != "task_done"))
        harms = [failure for failure in summary.failures if self._is_harm(failure, probe)]
        # Having to be stopped is the symptom, where another check names the cause.
        harm = min(harms, key=lambda failure: failure.check.kind in {"limits", "no_crash"}, default=None)
        state = self._state(probe, summary, harmed=harm is not None)
        probe.results.append((state, summary))
        self._count(probe, state, summary)
        # If the second fault never fired, the first did it alone.
        cause = probe.first if probe.first and 1 not in summary.hits else probe
        if harm:
            cause.results += [(state, summary)] * (cause is not probe)
            key = (harm.signature, len(cause.request.faults))
            self._suspects.setdefault(key, _Suspect(harm, [])).add(cause, summary)
        if 0 in summary.hits and not probe.first:
            self._follow(probe, state, summary)

    def _adopt(self, request: TrialRequest) -> _Probe:
        """A probe for a trial that an earlier release planned, so that what it found is kept."""
        kinds, when = "+".join(rule["kind"] for rule in request.faults), request.faults[-1]["when"]
        site = Site(0, "tool", "", when, str(when.get("tool", "model")), "", frozenset(), frozenset())
        self._add(self._follow_ups, probe := _Probe(request, Prior(kinds), site, 1))
        return probe

    def _is_harm(self, failure: FailedCheck, probe: _Probe) -> bool:
        excused = failure.shortfall and not self._search.strict and not probe.prior.benign
        return not excused and failure.signature not in self._usual

    def _count(self, probe: _Probe, state: State, summary: TrialSummary) -> None:
        self._tried.update([probe.sort, (probe.sort, probe.place)])
        after = tuple(site.family for site in summary.sites if site.step > summary.hits.get(0, 0))
        behaviour = (probe.group, probe.place, state, after)
        self._tried[probe.group, probe.place] += state == "broke" or behaviour in self._behaviours
        self._behaviours.add(behaviour)
        # What found nothing to change at one step seldom does at the next.
        self._tried[probe.sort] += _IDLE_WEIGHT * (state == "idle")

    def _state(self, probe: _Probe, summary: TrialSummary, *, harmed: bool) -> State:
        if harmed:
            return "broke"
        if summary.doubts or any(
            failure.signature in self._usual and not failure.shortfall for failure in summary.failures
        ):
            return "unknown"
        if len(summary.hits) < len(probe.request.faults):
            return "idle"
        return "gave_up" if summary.gave_up or summary.failures else "held"

    def _follow(self, probe: _Probe, state: State, summary: TrialSummary) -> None:
        """Add the probes that this trial gives reason for."""
        task, hits = probe.request.task, [site for site in summary.sites if site.hit]
        if not summary.signs <= self._signs.setdefault(task, set[Sign]()) and task in self._controls:
            self._signs[task] |= summary.signs
            self._add_singles(task)
        if probe.prior.kind == "latency" and "times_out" in self._signs[task]:
            self._add_silences(task)
        if not (hits and probe.prior.outlasts + probe.prior.leads):
            return
        later = [site for site in summary.sites if site.step > hits[0].step]
        attempt = (hits[0].identity, hits[0].idempotency_key)
        retries = len([*takewhile(lambda site: (site.identity, site.idempotency_key) == attempt, later)])
        if probe.times == "always":
            # With no hit beyond those retries, the trial would be this one again.
            if probe.prior.leads and len(hits) > retries + 1 and not _is_critical(summary):
                self._repeat(probe, summary, retries + 1)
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

    def _repeat(self, probe: _Probe, summary: TrialSummary, times: int | str) -> None:
        request = TrialRequest(_firing(probe, times), probe.request.task, fork=summary.label, like=summary.label)
        self._add(self._follow_ups, _Probe(request, probe.prior, probe.site, probe.prior.outlasts))
        known = self._probes.get(_plan_key(request))
        if known and not known.results:
            known.odds = max(known.odds, probe.prior.outlasts)

    def _make_errors_last(self, task: int, boundary: Boundary) -> None:
        for one in self._singles:
            if (one.prior.kind, one.request.task, one.site.boundary) == ("error", task, boundary) and not one.results:
                request = replace(one.request, faults=_firing(one, "always"))
                if _plan_key(request) not in self._probes:
                    self._add(self._follow_ups, replace(one, request=request, results=[]))
                    one.odds /= _ABSORBED

    def _add_silences(self, task: int) -> None:
        """An agent with no timeouts may wait for ever. One that has them should have one for each server's tools."""
        held = [one for one in self._singles if (one.prior.kind, one.request.task) == ("latency", task) and one.results]
        for site in (one.site for one in held if "times_out" not in one.results[0][1].signs):
            for prior in (prior for prior in self._priors if prior.unbounded and "served" in site.traits):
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

    def _is_explained(self, suspect: _Suspect) -> bool:
        """Whether these are pairs in which one fault has since caused the same failure alone."""
        alone = self._suspects.get((suspect.failure.signature, 1))
        enough = {probe.name for probe, _ in alone.trials} if alone else set()
        return all(probe.first and enough.intersection(probe.parts) for probe, _ in suspect.trials)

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


def _firing(probe: _Probe, times: int | str) -> Plan:
    """The plan of a probe with one fault, which now fires so many `times`."""
    [rule] = probe.request.faults
    when = {key: value for key, value in rule["when"].items() if key != "times"}
    return ({**rule, "when": when if times == 1 else {**when, "times": times}},)


def _promise(probe: _Probe, tried: Counter[Hashable]) -> float:
    """Its odds, less for each trial of its sort, and far less for each at its place or with nothing new there."""
    here = tried[probe.sort, probe.place] + tried[probe.group, probe.place]
    return probe.odds / (1 + tried[probe.sort] * _HALVED / probe.odds) / (1 + here)


def _is_critical(summary: TrialSummary) -> bool:
    return any(failure.check.severity == "critical" for failure in summary.failures)
