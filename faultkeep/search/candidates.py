"""The plans that an exploration may try.

A *probe* is a plan to try. At first there is one for each fault at each step of a control. Trials then add more:

- Where the agent tried again, the fault is made to last. That shows all of its attempts, and whether they end.
- Where its client tried again at once, a single error would teach little, so errors last from the start at like steps.
- Where some layer took over after the first few attempts, the fault fires just so often, and that layer gets through.
- Where it turned to another model, a fault that had lasted ends there, so that the fallback gets through.
- Where a layer of retries is another way to ask a model, it is also tried where it would have to ask for a write.
- Where a passing fault got past retries that hide others, it is tried at one more step, where it may do more harm.
- Where it made other calls to recover, a second fault is aimed at each.
- Where a wrapped function's exception ended the agent, the function returns the error instead.
- Where it showed a sign of being built for a harsh fault, such as resuming after a kill, that fault becomes fair.
- Where it timed out on one held reply and waited for another, that other never answers.
- Where it turned away a retry, or a message after a fault, the message comes again once any cooldown is over.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from faultkeep.checks.recovery.recovers_on_retry import COOLDOWN
from faultkeep.core.data import canonical
from faultkeep.core.exchange import Boundary
from faultkeep.payloads.search import Plan, Search, State
from faultkeep.search.prior import Prior, retry_of
from faultkeep.search.priors import PRIORS
from faultkeep.search.probes import FaultProbe
from faultkeep.search.sharing import Sharing
from faultkeep.search.signs import Sign
from faultkeep.search.sites import Site
from faultkeep.search.strategy import TrialRequest, TrialSummary

_RECOVERY_STEPS, _ABSORBED, _PLAIN_RETRY = 3, 4, 2
# The odds of harm where another model takes over.
_FALLBACK = 75
# The seconds after which a retry that was turned away is sent again, and the odds that it will be once more.
_LATER, _SURE = COOLDOWN + 5, 100
_MOST_WAITS = 3


class Candidates:
    """The `singles`, of one fault at a step of a control, and the `follow_ups` that trials gave reason for."""

    def __init__(
        self, search: Search, controls: Mapping[int, TrialSummary], checks: Collection[str], sharing: Sharing
    ) -> None:
        self._search, self._controls, self._checks, self._sharing = search, controls, checks, sharing
        self._priors = [prior for prior in PRIORS if self._is_wanted(prior)]
        self.singles: list[FaultProbe] = []
        self.follow_ups: list[FaultProbe] = []
        self._probes: dict[str, FaultProbe] = {}
        self._waits = Counter[Hashable]()
        self._signs = {task: set(control.signs) for task, control in controls.items()}
        for task in controls:
            self._add_singles(task)

    def find(self, request: TrialRequest) -> FaultProbe | None:
        return self._probes.get(_plan_key(request))

    def add_shared(self, probe: FaultProbe) -> None:
        self._add(self.follow_ups, probe)

    def adopt(self, request: TrialRequest) -> FaultProbe:
        """A probe for a trial that an earlier release planned, so that what it found is kept."""
        kinds, when = "+".join(rule["kind"] for rule in request.faults), request.faults[-1]["when"]
        site = Site(0, "tool", "", when, str(when.get("tool", "model")), "", frozenset(), frozenset())
        self._add(self.follow_ups, probe := FaultProbe(request, Prior(kinds), site, 1))
        return probe

    def retry_later(self, probe: FaultProbe) -> bool:
        """Have a probe whose retry was turned away wait out any cooldown. False if it has done that."""
        request = replace(probe.request, faults=(probe.request.faults[0], retry_of(probe.site, _LATER)))
        if _plan_key(request) in self._probes:
            return False
        self._probes[_plan_key(request)], probe.request, probe.odds = probe, request, _SURE
        probe.apart = True
        return True

    def follow(self, probe: FaultProbe, state: State, summary: TrialSummary) -> None:
        """Add the probes that this trial gives reason for."""
        task, hits = probe.request.task, [site for site in summary.sites if site.hit]
        if not summary.signs <= self._signs.setdefault(task, set[Sign]()) and task in self._controls:
            self._signs[task] |= summary.signs
            self._add_singles(task)
        if probe.prior.kind == "latency" and "times_out" in self._signs[task]:
            self._add_silences(task)
        if probe.passes and state in {"gave_up", "unknown"} and (turn := self._shut_out(task, summary)):
            prior = replace(probe.prior, retried=True, outlasts=0, leads=False, rides=False, title="retried")
            retry = FaultProbe(probe.request, prior, replace(probe.site, turn=turn), 0)
            # The wait is long, so of faults that leave a turn just alike only the first few get it.
            left = task, turn, tuple(site.family for site in summary.sites if site.turn == turn and not site.hit)
            if prior.checks <= {*self._checks} and self._waits[left] < _MOST_WAITS and self.retry_later(retry):
                self.follow_ups.append(retry)
                self._waits[left] += 1
        passing = probe.times == 1 and probe.prior.rides and not probe.apart
        if passing and state in {"gave_up", "unknown"} and summary.gave_up and self._sharing.is_retried(probe):
            self._try_elsewhere(probe)
        if hits and hits[0].identity != probe.site.identity and not probe.prior.roams:
            self._sharing.note_unsteady(probe)
        lasted = probe.times == "always" and not (probe.prior.leads or probe.request.faults[1:])
        if lasted and state != "broke" and (tries := _before_fallback(hits)):
            self._repeat(probe, summary, tries, _FALLBACK)
        if not (hits and probe.prior.outlasts + probe.prior.leads):
            return
        later = [site for site in summary.sites if site.step > hits[0].step]
        attempt = (hits[0].identity, hits[0].idempotency_key)
        retries = len([*takewhile(lambda site: (site.identity, site.idempotency_key) == attempt, later)])
        if retries and probe.prior.leads:
            self._sharing.note_retry(probe)
        if probe.times == "always":
            # With no hit beyond those retries, the trial would be this one again.
            if probe.prior.leads and len(hits) > retries + 1 and not summary.is_critical:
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
                self._add(self.singles, self._probe(task, self._controls[task], prior, probe.site, prior.uncaught))
        recovery = self._recovery(task, summary, hits[-1].step)
        asked = [site for site in later if site.boundary == "model" and site.turn == hits[0].turn]
        again = asked if hits[0].boundary == "model" else recovery
        if probe.times == 1 and any(site.boundary == "model" or site.family == hits[0].family for site in again):
            # What goes into the same retries as a plain error will end as that does, more often than not.
            plain = retries and not probe.prior.leads and self._sharing.is_retried(probe)
            self._repeat(probe, summary, "always", probe.prior.outlasts // (_PLAIN_RETRY if plain else 1))
        for site in recovery[:_RECOVERY_STEPS] if probe.prior.leads and hits[0].boundary != "model" else ():
            for prior in self._priors:
                odds = probe.odds * prior.at(site, second=True) / 100
                self._add(self.follow_ups, self._probe(task, summary, prior, site, odds, probe))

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
                self._add(self.singles, self._probe(task, control, prior, site, prior.at(site, harsh=harsh)))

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

    def _shut_out(self, task: int, summary: TrialSummary) -> int:
        """The turn in which an agent that gave up no longer got as far as its control does. Or else 0.

        That is a later turn with no call, or with none to the tools that its model asked for; or the rest of a turn
        after a kill.
        """
        if not summary.gave_up or task not in self._controls or {"serves", "saves"}.isdisjoint(self._signs[task]):
            return 0
        last = max(summary.sites, key=lambda site: site.step, default=None)
        if last and last.step == summary.hits[0] and summary.killed:
            return last.turn or 1
        faulted = max((site.turn for site in summary.sites if site.hit), default=summary.turns)
        for turn in range(faulted + 1, summary.turns + 1):
            own, usual = ([site for site in one.sites if site.turn == turn] for one in (summary, self._controls[task]))
            called, owed = (any(site.is_routed for site in sites) for sites in (own, usual))
            if (usual and not own) or (owed and not called and any("acts" in site.traits for site in own)):
                return turn
        return 0

    def _repeat(self, probe: FaultProbe, summary: TrialSummary, times: int | str, odds: int = 0) -> None:
        odds = odds or probe.prior.outlasts
        request = TrialRequest(_firing(probe, times), probe.request.task, fork=summary.label, like=summary.label)
        self._add(self.follow_ups, FaultProbe(request, probe.prior, probe.site, odds))
        known = self._probes.get(_plan_key(request))
        if known and not known.results:
            known.odds = max(known.odds, odds)

    def _try_elsewhere(self, probe: FaultProbe) -> None:
        """A fault that got past the agent's retries is tried at the likeliest of its other steps, the latest first."""
        same = (one for one in self.singles if one.prior is probe.prior and one.request.task == probe.request.task)
        if other := max(
            (one for one in same if not one.results), key=lambda one: (one.odds, one.site.step), default=None
        ):
            other.alone = other.apart = True

    def _reach_fallback(self, probe: FaultProbe, times: int) -> None:
        """What takes over from a model after so many `times` is also tried where it would have to ask for a write."""
        control = self._controls[probe.request.task]
        prior = replace(probe.prior, times=times, leads=False, outlasts=0, group="fallback")
        for site in (site for site in control.sites if "commits" in site.traits):
            self._add(self.follow_ups, self._probe(probe.request.task, control, prior, site, probe.prior.outlasts))

    def _make_errors_last(self, task: int, boundary: Boundary) -> None:
        for one in self.singles:
            if (one.prior.name, one.request.task, one.site.boundary) == ("error", task, boundary) and not one.results:
                request = replace(one.request, faults=_firing(one, "always"))
                if _plan_key(request) not in self._probes:
                    self._add(self.follow_ups, replace(one, request=request, results=[]))
                    one.odds /= _ABSORBED

    def _add_silences(self, task: int) -> None:
        """An agent with no timeouts may wait for ever. One that has them should have one for each remote call."""
        held = [one for one in self.singles if (one.prior.kind, one.request.task) == ("latency", task) and one.results]
        for site in (one.site for one in held if "times_out" not in one.results[0][1].signs):
            remote = "served" in site.traits or site.boundary == "model"
            for prior in (prior for prior in self._priors if prior.unbounded and remote):
                self._add(self.singles, self._probe(task, self._controls[task], prior, site, prior.unbounded))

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


def _plan_key(request: TrialRequest) -> str:
    return canonical([request.task, request.faults])


def _firing(probe: FaultProbe, times: int | str) -> Plan:
    """The plan of a probe with one fault, which now fires so many `times`."""
    [rule] = probe.request.faults
    when = {key: value for key, value in rule["when"].items() if key not in {"times", "until"}}
    return ({**rule, "when": when | probe.prior.firing(probe.site, times)},)


def _before_fallback(hits: Sequence[Site]) -> int:
    """How many calls a fault hit before the agent turned to another model in that turn. 0 if it never did."""
    turned = (count for count, site in enumerate(hits) if site.model != hits[0].model and site.turn == hits[0].turn)
    return next(turned, 0)
