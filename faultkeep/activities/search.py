"""The activities that steer a search. They keep no state: it is all worked out again from the closed trials."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial

from pydantic import TypeAdapter, ValidationError
from temporalio import activity

from faultkeep.activities.records import Records
from faultkeep.checks.outcome import attempts_of
from faultkeep.checks.prose.failures import unresolved
from faultkeep.checks.roles import only_reads
from faultkeep.core.data import JsonObject
from faultkeep.core.evidence import Evidence, Playback
from faultkeep.evidence.history import ignore_not_found
from faultkeep.evidence.records import TrialRecord
from faultkeep.evidence.results import first_few
from faultkeep.evidence.signatures import Signer
from faultkeep.experiment.single_trial import faults_of, with_faults
from faultkeep.experiment.spec import Experiment
from faultkeep.faults.plan import Rule, WrittenRule
from faultkeep.loader.plugins import Plugins
from faultkeep.loader.submission import UnsignedSubmission, VerifiedSubmission
from faultkeep.payloads import runs
from faultkeep.payloads.runs import PlanInput, Planned, RecountInput, ScenarioPlan, SearchRound, Slot
from faultkeep.payloads.search import Search, Spent
from faultkeep.search.checks import with_task_done
from faultkeep.search.explore import Explorer
from faultkeep.search.failures import crashed, failures, is_off_script
from faultkeep.search.priors import is_benign
from faultkeep.search.shrink import Shrinker
from faultkeep.search.signs import signs
from faultkeep.search.sites import sites
from faultkeep.search.strategy import Strategy, TrialRequest, TrialSummary
from faultkeep.verdicts.coverage import Coverage
from faultkeep.verdicts.gate import GateResult

_RULE = TypeAdapter[Rule](WrittenRule)
_CACHED_SEARCHES = 8


class Planner:
    def __init__(self, records: Records, signer: Signer) -> None:
        self._records, self._signer = records, signer
        self._done: dict[str, dict[str, tuple[TrialRequest, TrialSummary]]] = {}

    @activity.defn(name=runs.PLAN)
    async def plan(self, input: PlanInput) -> SearchRound:
        verified, outline = VerifiedSubmission.of(input.submission, self._signer), input.outline
        if (search := outline.search) is None or not self._signer.trusts_search(search, input.submission):
            raise UnsignedSubmission("the search is not signed with this worker's key, so no fault was tried")
        labels = [outline.slot(index).label for index in range(input.started)]
        controls = await self._closed(input, labels[: outline.control_count])
        writers = tuple(sorted({name for control in controls for name in control.evidence.writers}))
        known = self._cached(search.seal)
        for label in (label for label in labels[outline.control_count :] if label not in known):
            for record in await self._closed(input, [label]):
                summary = await asyncio.to_thread(_summarise, verified, record, writers, controls)
                known[label] = _request(record), summary
        done = [known[label] for label in labels if label in known]
        strategy = await asyncio.to_thread(_strategy, search, verified, controls, writers)
        wanted = (await asyncio.to_thread(strategy.advance, done))[: outline.size - input.started]
        if input.stopped or not wanted:
            found = _gate_on_controls(strategy.conclude(), controls, input.stopped)
            return _gate_on_unseen_writes(found, verified.experiment, controls)
        trials = {
            index: self._planned(search, verified, request, outline.slot(index), writers)
            for index, request in enumerate(wanted, input.started)
        }
        return SearchRound(trials=trials, replayed=_total(summary.replayed for _, summary in done))

    @activity.defn(name=runs.RECOUNT)
    async def recount(self, input: RecountInput) -> Spent:
        records = [await self._records.current_trial(trial) for trial in input.trials]
        return _total(_replayed(record.evidence) for record in records if record)

    def _cached(self, seal: str) -> dict[str, tuple[TrialRequest, TrialSummary]]:
        self._done[seal] = known = self._done.pop(seal, {})
        if len(self._done) > _CACHED_SEARCHES:
            del self._done[next(iter(self._done))]
        return known

    async def _closed(self, input: PlanInput, labels: Sequence[str]) -> list[TrialRecord]:
        """The records of the trials with these `labels`, except those that never started."""
        found = []
        for label in labels:
            with ignore_not_found():
                found.append(await self._records.closed_trial(input.submission, label))
        return found

    def _planned(
        self, search: Search, verified: VerifiedSubmission, request: TrialRequest, slot: Slot, writers: tuple[str, ...]
    ) -> Planned:
        data = with_faults(verified.submission.experiment, request.faults)
        if search.kind == "explore" and all(map(is_benign, request.faults)):
            data = with_task_done(data, verified.experiment)
        submission = self._signer.sign(
            verified.submission.replace(
                experiment=data,
                playback=Playback(mode="fork", trial=request.fork) if request.fork else None,
            )
        )
        [only] = VerifiedSubmission.of(submission, self._signer).experiment.all_scenarios
        # A search tries faults that may find nothing to change, and that is no cause for doubt.
        scenario = ScenarioPlan(
            name=only.name,
            plan=tuple(trigger.replace(optional=True) for trigger in only.plan(verified.experiment.roles.handoffs)),
        )
        slot = slot.replace(task=request.task, like=request.like)
        return Planned(submission=submission, slot=slot, scenario=scenario.with_writers(writers))


def _strategy(
    search: Search, verified: VerifiedSubmission, controls: Sequence[TrialRecord], writers: tuple[str, ...]
) -> Strategy:
    experiment = verified.experiment
    if search.keep:
        parse = partial(_parse_rule, verified, Plugins(verified.folder))
        return Shrinker(search, search.keep, faults_of(verified.submission.experiment), parse)
    sound: dict[int, list[TrialRecord]] = {}
    for control in filter(_is_sound, controls):
        sound.setdefault(control.input.slot.task, []).append(control)
    chosen = {task: _majority(own) for task, own in sorted(sound.items())}
    return Explorer(
        search,
        {task: _summarise(verified, first, writers, controls, peers) for task, (first, *peers) in chosen.items()},
        {failure.signature for one in controls for failure in failures(one.judgement, one.evidence, one.abandoned)},
        [check.kind for check in experiment.all_checks],
        experiment.max_unknown,
    )


def _majority(controls: Sequence[TrialRecord]) -> list[TrialRecord]:
    """The most controls that made one change. The first had the fewest mishaps, and then shows the most steps."""
    evidence = tuple(control.evidence for control in controls)
    _, variants = attempts_of(Evidence(controls=evidence, meaning=evidence[0].meaning))
    usual = {attempt.evidence.id for attempt in variants[0].controls}

    def rank(control: TrialRecord) -> tuple[int, int]:
        # A call that timed out by chance, and its retry, would throw off the count of every later aim.
        return -sum(step.delivery.left for step in control.evidence.steps), len(control.evidence.steps)

    return sorted((one for one in controls if one.evidence.id in usual), key=rank)[::-1]


def _is_sound(control: TrialRecord) -> bool:
    return control.is_baseline and control.judgement.verdict != "fail"


def _gate_on_controls(found: SearchRound, controls: Sequence[TrialRecord], stopped: str) -> SearchRound:
    """Apply a run's usual gates: a critical failure in a control fails it, and a stopped one cannot pass."""
    if found.ruling and found.ruling.verdict == "fail":
        return found
    tasks = {one.input.slot.task for one in controls} - {one.input.slot.task for one in controls if _is_sound(one)}
    if found.exploration and any(one.judgement.critical for one in controls):
        return found.replace(ruling=GateResult(verdict="fail", reason="a critical check failed in a control"))
    if found.exploration and tasks and not stopped:
        first = next(one for one in controls if one.input.slot.task in tasks)
        why = first.judgement.reason
        stopped = f"a task has no sound control to explore from. In {first.id}, {why}"
    return found.replace(ruling=GateResult(verdict="unknown", reason=stopped)) if stopped else found


def _gate_on_unseen_writes(found: SearchRound, experiment: Experiment, controls: Sequence[TrialRecord]) -> SearchRound:
    """An exploration cannot pass with writes that it did not test: those out of a fault's reach, or those not seen."""
    if not (found.exploration and found.ruling and found.ruling.verdict == "pass"):
        return found
    if gaps := Coverage.total(Coverage.of(control.evidence) for control in controls).unreachable:
        reason = f"nothing broke, but no fault could reach the writes to {first_few([gap.name for gap in gaps])}"
        return found.replace(ruling=GateResult(verdict="unknown", reason=reason))
    if any(control.evidence.ledger for control in controls):
        return found
    calls = ((step.call, one.evidence) for one in controls for step in one.evidence.tool_steps)
    writes = sorted({call.name for call, evidence in calls if not only_reads(call, evidence)})
    why = "no observed world changed" if experiment.sees_effects else "the experiment has no world"
    if writes:
        names = ", ".join(writes)
        advice = f"Have writes go to ${{world}}, or declare them under 'effects'; or add roles: {{reads: [{names}]}}"
        reason = f"{names} may write, but {why}, so no write was tested. {advice}"
        return found.replace(ruling=GateResult(verdict="unknown", reason=reason))
    return found.replace(ruling=found.ruling.replace(reason=f"{found.ruling.reason}; no write was tested, since {why}"))


def _parse_rule(verified: VerifiedSubmission, plugins: Plugins, written: JsonObject) -> Rule | None:
    try:
        rule = _RULE.validate_python(written, context=plugins)
    except ValidationError:
        return None
    # A pack's rule may lack something from the start, and an optional scenario allows that.
    return rule if verified.experiment.all_scenarios[0].optional or not verified.experiment.lacks(rule) else None


def _request(record: TrialRecord) -> TrialRequest:
    submission, slot = record.input.submission, record.input.slot
    fork = submission.playback.trial if submission.playback else ""
    return TrialRequest(faults_of(submission.experiment), slot.task, fork, slot.like)


def _summarise(
    verified: VerifiedSubmission,
    record: TrialRecord,
    writers: tuple[str, ...],
    controls: Sequence[TrialRecord],
    peers: Sequence[TrialRecord] = (),
) -> TrialSummary:
    evidence, first = record.evidence, dict[int, int | None]()
    usual = tuple(one.evidence for one in controls if one.input.slot.task == record.input.slot.task)
    if any(control.ledger for control in usual):
        unfinished = record.judgement.outcome in {"untouched", "reverted", "partial"}
    else:
        unfinished = bool(unresolved(evidence.replace(controls=usual)))
    for step in evidence.steps:
        for fault in step.faults:
            first.setdefault(fault.rule, None if fault.missed else step.number)
    found = failures(record.judgement, evidence, record.abandoned)
    scripted = any(model.script for model in verified.experiment.all_models.values())
    unproven = [failure for failure in found if scripted and is_off_script(failure, evidence)]
    return TrialSummary(
        id=record.id,
        failures=tuple(failure for failure in found if failure not in unproven),
        doubts={check.kind for check in record.judgement.checks if check.verdict == "unknown"}
        | {failure.check.kind for failure in unproven},
        gave_up=unfinished or crashed(evidence),
        turns=sum(step.call.boundary == "task" for step in evidence.steps),
        killed=any(step.killed for step in evidence.steps),
        spoilt=any(step.own_delay for step in evidence.steps),
        hits={rule: number for rule, number in first.items() if number is not None},
        sites=sites(verified.experiment, evidence, {*writers, *evidence.writers}, [one.evidence for one in peers]),
        signs=signs(verified.experiment, evidence),
        asked=sum(step.call.boundary == "model" and step.forwarded for step in evidence.steps),
        replayed=_replayed(evidence),
    )


def _replayed(evidence: Evidence) -> Spent:
    return _total(Spent(calls=1, tokens=step.paid_tokens) for step in evidence.steps if step.replayed)


def _total(parts: Iterable[Spent]) -> Spent:
    listed = list(parts)
    return Spent(calls=sum(part.calls for part in listed), tokens=sum(part.tokens for part in listed))
