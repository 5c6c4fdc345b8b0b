"""Looking for the faults that break an agent: each at each step, then in pairs, then the likeliest again."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from faultkeep.core.data import canonical
from faultkeep.core.text import counted
from faultkeep.payloads.runs import SearchRound
from faultkeep.payloads.search import Cell, Discovery, Exploration, GridRow, Pair, Search, Signature, State
from faultkeep.search.priors import PRIORS, Prior
from faultkeep.search.signatures import Breach
from faultkeep.search.sites import Site
from faultkeep.search.strategy import WIDTH, Seen, TrialRequest
from faultkeep.verdicts.gate import Ruling

# A finding is repeated from the start, so many times at once, until it comes back.
_REPEATS, _MOST_REPEATS = 2, 6
# A model that usually does right may hold once by luck, so spare trials go to the plans with at least these odds.
_WORTH_REPEATING, _MOST_TRIES = 50, 3
_RECOVERY_STEPS = 3
_GRAVITY = get_args(State)


@dataclass(eq=False)
class _Probe:
    """A plan whose last fault is `prior` at `site`, after the plan of `first` if it is a pair."""

    attempt: TrialRequest
    prior: Prior
    site: Site
    odds: float
    first: "_Probe | None" = None
    forkable: bool = False
    results: list[tuple[State, Seen]] = field(default_factory=list)

    @property
    def parts(self) -> list[str]:
        return [*(self.first.parts if self.first else ()), f"{self.prior.name} on {self.site.family}"]

    @property
    def name(self) -> str:
        return ", then ".join(self.parts)

    @property
    def cell(self) -> Cell:
        ordered = sorted(self.results, key=lambda result: _GRAVITY.index(result[0]))
        return Cell(state=ordered[0][0], trials=tuple(seen.id for _, seen in ordered)) if ordered else Cell()


@dataclass(eq=False)
class _Lead:
    """The trials with one signature. The plan of the first is the one that is `repeated`."""

    breach: Breach
    trials: list[tuple[_Probe, Seen]]
    repeated: list[Seen] = field(default_factory=list)

    @property
    def attempt(self) -> TrialRequest:
        forked = self.trials[0][0].attempt
        return TrialRequest(forked.faults, forked.task)

    @property
    def again(self) -> list[Seen]:
        return [seen for seen in self.repeated if seen.shows(self.breach.signature)]

    def discovery(self) -> Discovery:
        signature, (probe, seen) = self.breach.signature, self.trials[0]
        example = next(iter(self.again), seen)
        check = next(breach.check for breach in example.breaches if breach.signature == signature)
        return Discovery(
            signature=signature,
            reason=check.reason,
            severity=check.severity,
            task=probe.attempt.task,
            faults=probe.attempt.faults,
            example=example.id,
            trials=(*(seen.id for _, seen in self.trials), *(seen.id for seen in self.again)),
            confirmed=bool(self.again),
            reproduced=len(self.again),
            repeats=sum(seen.decides(signature) for seen in self.repeated),
            others=tuple(dict.fromkeys(other.name for other, _ in self.trials if other.name != probe.name)),
        )


class Explorer:
    """`baselines` has a sound control of each task that has one. What is `usual` in controls is no fault's doing."""

    def __init__(
        self,
        search: Search,
        baselines: Mapping[int, Seen],
        usual: Collection[Signature] = (),
        checks: Sequence[str] = (),
        max_unknown: float = 0,
    ) -> None:
        self._search, self._baselines, self._usual = search, baselines, usual
        self._checks, self._max_unknown = tuple(dict.fromkeys(checks)), max_unknown
        self._priors = [prior for prior in PRIORS if self._is_wanted(prior)]
        self._singles = _ranked(
            [
                self._probe(task, control, prior, site, odds)
                for task, control in baselines.items()
                for site in control.sites
                for prior in self._priors
                if (odds := prior.at(site, asked=self._is_named(prior)))
            ]
        )
        self._pairs: list[_Probe] = []
        self._probes = {probe.attempt.key: probe for probe in self._singles}
        # A failure that takes two faults is another finding than the same one from one fault.
        self._leads: dict[tuple[Signature, int], _Lead] = {}
        self._seen: list[Seen] = []

    def batches(self) -> Iterator[list[TrialRequest]]:
        while (left := self._search.budget - len(self._seen)) > 0:
            doubtful = [lead for lead in self._leads.values() if not lead.again and len(lead.repeated) < _MOST_REPEATS]
            batch = [lead.attempt for lead in doubtful] * _REPEATS
            # The last trials are run one by one, so that something is left to repeat what they find.
            batch = batch[:left] or [probe.attempt for probe in self._next()[: min(WIDTH, max(left - _REPEATS, 1))]]
            if not batch:
                return
            yield batch

    def take(self, attempt: TrialRequest, seen: Seen) -> None:
        self._seen.append(seen)
        if not attempt.fork:
            for lead in self._leads.values():
                lead.repeated += [seen] * (lead.attempt == attempt)
            return
        probe = self._probes[attempt.key]
        new = [breach for breach in seen.breaches if breach.signature not in self._usual]
        harm = next((breach for breach in new if self._search.strict or not breach.shortfall), None)
        state = self._state(probe, seen, harmed=harm is not None)
        probe.results.append((state, seen))
        # If the second fault never fired, the first did it alone.
        cause = probe.first if probe.first and 1 not in seen.hits else probe
        if harm:
            cause.results += [(state, seen)] * (cause is not probe)
            key = (harm.signature, len(cause.attempt.faults))
            self._leads.setdefault(key, _Lead(harm, [])).trials.append((cause, seen))
        elif state in {"held", "gave_up"} and probe.prior.leads and not probe.first:
            self._follow(probe, seen)

    def conclude(self) -> SearchRound:
        findings = [lead.discovery() for lead in self._leads.values() if not self._is_explained(lead)]
        findings.sort(key=lambda one: (not one.confirmed, one.severity != "critical"))
        probes = [*self._singles, *self._pairs]
        states = Counter(probe.cell.state for probe in probes)
        forks = [seen.replayed.calls for probe in probes if probe.forkable for _, seen in probe.results if seen.asked]
        columns = list(dict.fromkeys(probe.prior.name for probe in self._singles))
        found = Exploration(
            budget=self._search.budget,
            budget_ran_out=len(self._seen) >= self._search.budget and bool(states["not_tried"]),
            checks=self._checks,
            findings=tuple(findings),
            columns=tuple(columns),
            grid=tuple(self._rows()),
            pairs=tuple(
                Pair(**dict(probe.cell), task=probe.attempt.task, label=probe.name, faults=probe.attempt.faults)
                for probe in self._pairs
            ),
            model_calls=sum(seen.asked for seen in self._seen),
            replayed_calls=sum(seen.replayed.calls for seen in self._seen),
            forked=any(forks) if forks else None,
        )
        return SearchRound(ruling=self._ruling(findings, states), exploration=found)

    def _is_named(self, prior: Prior) -> bool:
        return not {"all", prior.kind, prior.name}.isdisjoint(self._search.only)

    def _is_wanted(self, prior: Prior) -> bool:
        return (self._is_named(prior) or not self._search.only) and prior.needs in {"", *self._checks}

    def _probe(
        self, task: int, source: Seen, prior: Prior, site: Site, odds: float, first: _Probe | None = None
    ) -> _Probe:
        faults = (*(first.attempt.faults if first else ()), prior.rule(site))
        # The fork must draw what its source drew, or the first fault of a pair might change something else.
        attempt = TrialRequest(faults, task, fork=source.label, like=source.label if first else "")
        forkable = any(one.boundary == "model" and one.step < site.step for one in source.sites)
        return _Probe(attempt, prior, site, odds, first, forkable)

    def _next(self) -> list[_Probe]:
        singles = [probe for probe in self._singles if not probe.results]
        broke = {probe.name for probe in self._singles if probe.cell.state == "broke"}
        pairs = [pair for pair in _ranked(self._pairs) if not pair.results and broke.isdisjoint(pair.parts)]
        # On a long task single faults would take any budget, so pairs get the last third first.
        late = 3 * len(self._seen) >= 2 * self._search.budget
        again = [
            probe
            for probe in (*self._singles, *self._pairs)
            if probe.odds >= _WORTH_REPEATING
            and len(probe.results) < _MOST_TRIES
            and probe.cell.state in {"held", "gave_up"}
        ]
        return ([*pairs, *singles] if late else [*singles, *pairs]) or sorted(again, key=lambda p: len(p.results))

    def _state(self, probe: _Probe, seen: Seen, *, harmed: bool) -> State:
        if harmed:
            return "broke"
        if seen.doubts or any(breach.signature in self._usual and not breach.shortfall for breach in seen.breaches):
            return "unknown"
        if len(seen.hits) < len(probe.attempt.faults):
            return "idle"
        return "gave_up" if seen.crashed or seen.breaches else "held"

    def _follow(self, first: _Probe, seen: Seen) -> None:
        """Aim second faults at the calls that the control did not make, and at a read that came right after."""
        task, known = (
            first.attempt.task,
            {canonical(probe.attempt.faults) for probe in self._pairs if probe.first is first},
        )
        usual = Counter(site.identity for site in self._baselines[task].sites)
        calls = [site for site in seen.sites if site.boundary != "model"]
        later, recovery = [site for site in calls if site.step > seen.hits[0]], list[Site]()
        for site in calls:
            usual[site.identity] -= 1
            if site in later and (usual[site.identity] < 0 or (site is later[0] and "rereads" in site.traits)):
                recovery.append(site)
        for site in recovery[:_RECOVERY_STEPS]:
            for prior in self._priors:
                pair = self._probe(task, seen, prior, site, first.odds * prior.at(site, second=True) / 100, first)
                if pair.odds and canonical(pair.attempt.faults) not in known:
                    self._pairs.append(self._probes.setdefault(pair.attempt.key, pair))

    def _is_explained(self, lead: _Lead) -> bool:
        """Whether these are pairs of which one fault has since failed so by itself."""
        alone = self._leads.get((lead.breach.signature, 1))
        enough = {probe.name for probe, _ in alone.trials} if alone else set()
        return all(probe.first and enough.intersection(probe.parts) for probe, _ in lead.trials)

    def _rows(self) -> Iterator[GridRow]:
        cells: dict[tuple[int, int], dict[str, Cell]] = {}
        for probe in self._singles:
            cells.setdefault((probe.attempt.task, probe.site.step), {})[probe.prior.name] = probe.cell
        for task, control in self._baselines.items():
            for site in control.sites:
                own, writes = cells.get((task, site.step), {}), "writes" in site.traits
                yield GridRow(task=task, step=site.step, label=site.label, writes=writes, when=site.when, cells=own)

    def _ruling(self, findings: Sequence[Discovery], states: Counter[State]) -> Ruling:
        # An unsafe effect was really made, whether or not it is made again.
        if sure := [one for one in findings if one.confirmed or one.severity == "critical"]:
            return Ruling(verdict="fail", reason=f"{counted(len(sure), 'failure')} found")
        if findings:
            return Ruling(verdict="unknown", reason=f"{counted(len(findings), 'failure')} seen, and not confirmed")
        decided, unknown = states["held"] + states["gave_up"], states["unknown"]
        if unknown and (not decided or unknown > self._max_unknown * (decided + unknown) + 1e-9):
            reason = f"nothing broke, but {unknown} of {counted(decided + unknown, 'plan')} could not be decided"
            return Ruling(verdict="unknown", reason=reason)
        if not decided:
            return Ruling(
                verdict="unknown", reason="no fault reached the agent" if states else "no fault fits any step"
            )
        rest = f"; {states['not_tried']} more were not tried" if states["not_tried"] else ""
        return Ruling(verdict="pass", reason=f"nothing broke under {counted(decided, 'plan')}{rest}")


def _ranked(probes: Sequence[_Probe]) -> list[_Probe]:
    """Likeliest harm first. Each step of a family counts for less than the one after it, which is cheaper to fork."""
    earlier, odds = Counter[str](), dict[_Probe, float]()
    for probe in sorted(probes, key=lambda probe: -probe.site.step):
        earlier[probe.name] += 1
        odds[probe] = probe.odds / earlier[probe.name]
    return sorted(odds, key=lambda probe: -odds[probe])
