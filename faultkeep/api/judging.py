"""Judging a stored run again. The agent does not run, no server is needed, and nothing is stored."""

import asyncio
import shlex
from collections.abc import Mapping
from pathlib import Path

from faultkeep.api.library import Library
from faultkeep.checks.base import Check
from faultkeep.core.data import JsonObject
from faultkeep.core.errors import BadInput
from faultkeep.core.patterns import fits
from faultkeep.core.step import PROJECT, in_project
from faultkeep.core.text import suggestion
from faultkeep.core.verdict import MOST_ROUNDS, Grade, Judgement, Question, Remedy
from faultkeep.evidence.records import RunRecord, TrialRecord
from faultkeep.evidence.redaction import FieldMasks
from faultkeep.evidence.results import RunResult
from faultkeep.evidence.signatures import Signer
from faultkeep.experiment.judge_model import JudgeModel
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.client import Pool
from faultkeep.gateway.models.judge import ask
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.forks import run_check, stoppable
from faultkeep.loader.criteria import Criteria, load_criteria
from faultkeep.loader.document import read
from faultkeep.loader.submission import VerifiedSubmission
from faultkeep.payloads.runs import Conclusion
from faultkeep.verdicts.gate import Score, Tally

_QUESTIONS_AT_ONCE = 4


async def judge_again(run_id: str, file: Path) -> RunResult:
    """Judge the stored run `run_id` by the checks and judge in `file`, and return the new result.

    The run keeps its own `min_pass_rate` and `max_unknown`. An invariant that it never probed is `unknown`. Raises
    BadInput for a bad file or an unknown run, and Unavailable if the store cannot be read.
    """
    library, criteria = Library.open(), load_criteria(file)
    run = library.record(run_id)
    checks, data = _checks(run, criteria, library), read(file).data
    # Masks depend on the submission alone, so a run that another key signed can be judged too.
    masks = VerifiedSubmission(run.input.submission, Experiment.model_construct()).masks({})  # type: ignore[call-arg]
    controls: dict[str, TrialRecord] = {}
    judgements: dict[str, Judgement] = {}
    tallies: dict[int | None, Tally] = {}
    replies: dict[str, Grade] = {}
    opinions: dict[str, tuple[Grade, ...]] = {}
    async with Pool() as pool:
        environment, limit = Environment(criteria.folder, masks, {}), asyncio.Semaphore(_QUESTIONS_AT_ONCE)

        async def grade(question: Question) -> Grade:
            assert isinstance(criteria.judge, JudgeModel)
            if known := replies.get(question.key):
                return known.replace(tokens=0, reused=True)
            async with limit:
                replies[question.key] = await ask(criteria.judge, question, environment, pool)
            return replies[question.key]

        for stored in library.archive.trials(run):
            record, slot = _with_criteria(criteria, stored), stored.input.slot
            _require_worlds(checks[slot.scenario], record)
            own = [controls[label] for label in record.input.controls if label in controls]
            if lost := next((one.missing for one in own if one.missing), ""):
                record = record.replace(cut_short=f"it is judged against a control, and {lost}")
            judgement = record.judgement
            if not record.missing:
                judgement = await stoppable(record.judged, checks[slot.scenario], own, masks, run_check)
            for _ in range(MOST_ROUNDS * isinstance(criteria.judge, JudgeModel)):
                if not (new := await asyncio.gather(*map(grade, judgement.questions))):
                    break
                record = record.replace(evidence=record.evidence.replace(opinions=(*record.evidence.opinions, *new)))
                judgement = await stoppable(record.judged, checks[slot.scenario], own, masks, run_check)
            judgements[record.id], opinions[record.id] = _with_new_run(judgement, data, file), record.evidence.opinions
            score = Score(verdict=judgement.verdict, critical=judgement.critical, exposed=judgement.exposed)
            tallies[slot.scenario] = tallies.get(slot.scenario, Tally()).plus(score)
            if slot.scenario is None:
                controls[slot.label] = record.replace(judgement=judgement)
    # The evidence is read twice rather than held, as a run may not fit in memory.
    records = (_with_criteria(criteria, one) for one in library.archive.trials(run) if one.id in judgements)
    graded = (record.replace(evidence=record.evidence.replace(opinions=opinions[record.id])) for record in records)
    judged = (record.replace(judgement=judgements[record.id]) for record in graded)
    fields = FieldMasks()
    return fields.hide(RunResult.of(_with_new_conclusion(run, tallies), (one.masked(fields) for one in judged)))


def _checks(run: RunRecord, criteria: Criteria, library: Library) -> dict[int | None, tuple[Check, ...]]:
    """The checks for each of the run's scenarios, which go by name, and for its controls."""
    names = [scenario.name for scenario in run.input.outline.scenarios]
    if not criteria.checks:
        experiment = VerifiedSubmission.of(run.input.submission, Signer.of(library.home)).experiment
        return {index: experiment.checks_of(index) for index in (None, *range(len(names)))}
    unnamed = [name for name in names if name not in criteria.scenarios]
    if unnamed and any(own != criteria.checks for own in criteria.scenarios.values()):
        raise BadInput(
            f"{run.id} has a scenario '{unnamed[0]}', and the file has none of that name to take its checks from. "
            + suggestion(unnamed[0], criteria.scenarios)
        )
    return {None: criteria.checks} | {n: criteria.scenarios.get(name, criteria.checks) for n, name in enumerate(names)}


def _with_criteria(criteria: Criteria, record: TrialRecord) -> TrialRecord:
    """Apply new criteria to a record. Its grades are kept unless the judge is off, another model, or a function."""
    evidence, judge = record.evidence, criteria.judge
    same = judge.model if isinstance(judge, JudgeModel) else None
    kept = [o for o in evidence.opinions if judge is None or (o.judge == same and not o.trouble)]
    meaning = evidence.meaning.model_copy(update=criteria.meaning)
    evidence = evidence.replace(opinions=tuple(kept), prices=evidence.prices | criteria.prices, meaning=meaning)
    return record.replace(evidence=evidence, abandoned=tuple(one.replace(meaning=meaning) for one in record.abandoned))


def _with_new_run(judgement: Judgement, data: JsonObject, file: Path) -> Judgement:
    """Offer a new run in place of a line that the file has, such as `linger`, and that only a run can apply."""

    def remedy(one: Remedy) -> Remedy:
        if not (one.add and fits(one.add, data)):
            return one
        when = f"the file's '{next(iter(one.add))}' is to apply, which takes a new run"
        return Remedy(when=when, command=f"faultkeep run {shlex.quote(str(file))}")

    return judgement.replace(checks=tuple(c.replace(remedies=tuple(map(remedy, c.remedies))) for c in judgement.checks))


def _require_worlds(checks: tuple[Check, ...], record: TrialRecord) -> None:
    """A check on a world that the run did not have could never fail."""
    if closing := record.evidence.closing:
        known = {*record.worlds, *closing.resources}
        for check in checks:
            if (
                (world := getattr(check, "world", None)) is not None
                and world not in known
                and not (PROJECT in known and in_project(world))
            ):
                raise BadInput(f"{check.kind}: the run had no world '{world}'. {suggestion(world, known)}")


def _with_new_conclusion(run: RunRecord, tallies: Mapping[int | None, Tally]) -> RunRecord:
    if run.conclusion is None:
        return run
    before = run.conclusion.progress
    skipped = any(tally.skipped for tally in before.scenarios.values())
    stopped = before.stopped or ("the run stopped early, on its earlier verdicts" if skipped else "")
    controls, scenarios = tallies.get(None, Tally()), {n: tally for n, tally in tallies.items() if n is not None}
    progress = before.model_copy(update={"controls": controls, "scenarios": scenarios, "stopped": stopped})
    return run.replace(conclusion=Conclusion(ruling=progress.gate_result(run.input.outline), progress=progress))
