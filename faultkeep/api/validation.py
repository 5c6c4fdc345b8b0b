"""Checking an experiment before money is spent on it."""

from contextlib import suppress
from math import ceil
from pathlib import Path
from statistics import fmean
from uuid import uuid4

from faultkeep.api.library import Library
from faultkeep.core.errors import FaultkeepError, Unavailable
from faultkeep.evidence.records import TrialRecord
from faultkeep.experiment.judge_model import JudgeModel
from faultkeep.experiment.spec import Experiment
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.mechanisms import choose
from faultkeep.loader.credentials import extract_credentials
from faultkeep.loader.document import read
from faultkeep.loader.load import Loaded, load_document
from faultkeep.loader.submission import VerifiedSubmission
from faultkeep.payloads.runs import Outline
from faultkeep.report.validation import CostEstimate, Validation
from faultkeep.trial.dry_run import DryRunResult, DryRunWarning, dry_run, warnings_for

# With no run to go by: a look, a write and an answer.
_USUAL_CALLS = 3
_OWN_MODEL = "the agent's own model, unless you say 'judge: off'"


async def validate(path: Path, *, static: bool = False) -> Validation:
    """Unless `static`, the worlds, servers and agent are started, up to the agent's first call. Raises BadFile."""
    document = read(path)
    loaded = load_document(document, path)
    experiment, outline = loaded.experiment, loaded.outline()
    not_started = "--static" if static else _why_not_start(experiment)
    seen, warnings = (DryRunResult(), []) if not_started else await _dry_run(loaded)
    if errors := [(warning.place, warning.text) for warning in warnings if warning.certain]:
        raise document.error(errors)
    judge = _OWN_MODEL * bool(experiment.judging_model)
    if isinstance(experiment.judge, JudgeModel):
        judge = experiment.judge.name
    records = _last_run(outline, loaded.path) if judge or experiment.all_models or experiment.user else []
    asked = [sum(not one.reused for one in r.evidence.opinions) for r in records if r.input.scenario]
    return Validation(
        name=outline.name,
        trials=outline.size - outline.control_count,
        controls=outline.control_count,
        scenarios=[scenario.name for scenario in outline.scenarios],
        checks=list(dict.fromkeys(c.kind for n in range(len(outline.scenarios)) for c in experiment.checks_of(n))),
        scripted_models=list(outline.scripted),
        not_started=not_started,
        tools=list(seen.tools),
        warnings=[document.problem(warning.place, warning.text) for warning in warnings],
        estimate=_estimate(outline, seen, records) if experiment.all_models else None,
        judge=judge,
        judge_calls=ceil((outline.size - outline.control_count) * (fmean(asked) if any(asked) else 1)) * bool(judge),
        user_calls=_user_calls(experiment, outline, records),
        experiment=extract_credentials(loaded.data)[0],
    )


def _why_not_start(experiment: Experiment) -> str:
    if any(map(experiment.shares, experiment.all_worlds.values())):
        return "that would overwrite the world's 'at'"
    if experiment.setup:
        return "that would run 'setup'"
    return "" if experiment.agent.ours else "the agent is a service that Faultkeep could not stop"


async def _dry_run(loaded: Loaded) -> tuple[DryRunResult, list[DryRunWarning]]:
    submission = VerifiedSubmission(loaded.submission("validate"), loaded.experiment)
    masks = submission.masks(extract_credentials(loaded.data)[1])
    environment = Environment(loaded.path.parent, masks, {"trial": "validate/c1", "session": str(uuid4())})
    if loaded.isolated:
        choose(loaded.path.parent)
    try:
        seen = await dry_run(loaded.experiment, environment)
    except Unavailable as error:
        place = ("servers",) if "server" in str(error) else ()
        return DryRunResult(), [DryRunWarning(place, f"{masks.hide(str(error))}.", True)]
    return seen, list(warnings_for(loaded.experiment, seen))


def _last_run(outline: Outline, path: Path) -> list[TrialRecord]:
    """The first trials of the latest run of this name that was made from the file at `path`."""
    library = Library.open()
    with suppress(FaultkeepError, StopIteration):
        named = (row.name for row in library.runs(lambda _: None) if row.experiment == outline.name and row.verdict)
        submitted = (library.record(name).input.submission for name in named)
        run = next(one.run for one in submitted if Path(one.folder, one.file or path.name).resolve() == path.resolve())
        return list(filter(None, map(library.archive.trial, library.archive.trial_ids(run)[:10])))
    return []


def _user_calls(experiment: Experiment, outline: Outline, records: list[TrialRecord]) -> int:
    if not (user := experiment.user) or not user.goal:
        return 0
    made = [sum(step.call.paid for step in one.evidence.steps if step.user) for one in records]
    most = [user.most_turns(len(task.turns)) - len(task.turns) for task in experiment.all_tasks]
    return ceil(outline.size * fmean(made if any(made) else most))


def _estimate(outline: Outline, seen: DryRunResult, records: list[TrialRecord]) -> CostEstimate | None:
    if records:
        calls = [[step for step in one.evidence.steps if step.call.boundary == "model"] for one in records]
        tokens = fmean(sum(step.tokens for step in own) for own in calls)
        total, run = round(outline.size * fmean(map(len, calls))), records[0].input.submission.run
        return CostEstimate(model_calls=total, tokens=round(outline.size * tokens), basis=f"going by {run}")
    if not seen.tokens:
        return None
    basis = f"if a trial makes {_USUAL_CALLS} calls the size of its first"
    total = outline.size * _USUAL_CALLS
    return CostEstimate(model_calls=total, tokens=total * seen.tokens, basis=basis)
