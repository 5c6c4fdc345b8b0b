"""Finding the faults that break an agent, and reducing a plan to those that matter."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from faultkeep.api import runs
from faultkeep.api.discovery import discover
from faultkeep.api.library import Library
from faultkeep.api.watcher import Watcher
from faultkeep.core.data import Json
from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.core.text import suggestion
from faultkeep.evidence.records import TrialRecord
from faultkeep.evidence.redaction import Masks
from faultkeep.evidence.results import RunResult, ShrinkResult
from faultkeep.evidence.signatures import Signer
from faultkeep.experiment.single_trial import single_trial
from faultkeep.experiment.spec import MOST_TRIALS, Experiment
from faultkeep.faults import FAULTS
from faultkeep.loader.document import Document
from faultkeep.loader.load import Loaded, load, load_document
from faultkeep.loader.plugins import Plugins
from faultkeep.loader.submission import VerifiedSubmission
from faultkeep.payloads.runs import ScenarioPlan
from faultkeep.payloads.search import Search, Signature
from faultkeep.search import ENOUGH_TRIALS, EXPLORE_BUDGET, SHRINK_BUDGET
from faultkeep.search.checks import checks_to_explore_with, with_task_done
from faultkeep.search.failures import failures
from faultkeep.search.priors import PRIORS
from faultkeep.verdicts.blocked import undeclared

AskModes = Callable[[list[str]], Mapping[str, str]]
_NO_PLAN: Mapping[str, Json] = {"faults": [], "scenarios": [], "packs": [], "min_pass_rate": None, "stop_early": False}


async def explore(
    source: Path | Sequence[str],
    watcher: Watcher,
    *,
    budget: int | None = None,
    faults: Sequence[str] = (),
    strict: bool = False,
    seed: int | None = None,
    run_id: str | None = None,
    task: str | None = None,
    upstream: str | None = None,
    ask: AskModes | None = None,
) -> RunResult:
    """Try faults at each step of an agent, in at most `budget` trials. An experiment's own faults are not used.

    `source` is an experiment file; or a command, whose experiment is discovered for `task` and the model at `upstream`.
    `faults` are the only kinds to try, or `all`. With `strict`, giving up is a failure. See the result's `exploration`.
    `ask` gives the modes of the hosts that a command was blocked from, or nothing if it is not to go on.
    """
    budget, enough = (EXPLORE_BUDGET, ENOUGH_TRIALS) if budget is None else (budget, 0)
    _require_budget(budget)
    for name in faults:
        _require_tried(name)
    overrides: dict[str, Json] = {**_NO_PLAN, **({} if seed is None else {"seed": seed})}
    load_with = (
        partial(load, source) if isinstance(source, Path) else await _discovered(source, watcher, task, upstream, ask)
    )
    loaded = load_with(overrides)
    if not loaded.experiment.controls:
        loaded = load_with(overrides := {**overrides, "controls": Experiment.model_fields["controls"].default})
    if not loaded.experiment.checks:
        overrides = {**overrides, "checks": checks_to_explore_with(loaded.experiment, strict=strict)}
        loaded = load_with(overrides)
    if strict:
        loaded = load_with({**overrides, "checks": with_task_done(loaded.data, loaded.experiment)["checks"]})
    if not loaded.experiment.sees_effects:
        watcher.say("With no 'world' and no declared 'effects', no write can be seen, so every tool is taken to read.")
    search = Search(kind="explore", budget=budget, only=tuple(faults), strict=strict, enough=enough)
    return await _run(loaded, search, watcher, run_id)


def init_command(command: Sequence[str], task: str | None, upstream: str | None) -> str:
    """The command that writes the experiment of an agent's `command` to a file."""
    options = [*(["--task", task] if task else []), *(["--model", upstream] if upstream else [])]
    return Masks().hide(shlex.join(["faultkeep", "init", *options, "--", *command]))


async def _discovered(
    command: Sequence[str], watcher: Watcher, task: str | None, upstream: str | None, ask: AskModes | None
) -> Callable[[Mapping[str, Json]], Loaded]:
    """What loads the experiment for `command`, given overrides. It has no file."""
    derived = await discover(command, folder := Path.cwd(), watcher, task=task, upstream=upstream)
    for note in derived.notes:
        watcher.say(note)
    init = init_command(command, derived.data["task"], upstream)
    end = derived.run.closing
    hosts = [one.host for one in undeclared(end.blocked_hosts if end else (), ())]
    if hosts and ask and (modes := ask(hosts)):
        # Its other problems may have come from the block. If not, the controls meet them again.
        derived.data["hosts"] = {host: {"mode": mode} for host, mode in modes.items()}
    elif derived.problems:
        then = f"To change its experiment, write that to faultkeep.yaml, and explore the file:  {init}"
        raise BadInput("\n".join([*derived.problems, then]))
    watcher.say(f"To keep this experiment, or add a line to it:  {init}")
    data = {"name": folder.name or "agent", **derived.data}
    return lambda overrides: load_document(Document.of("the command", data), folder / "experiment", overrides)


async def shrink(
    trial: str, watcher: Watcher, *, budget: int = SHRINK_BUDGET, keep: str | None = None, run_id: str | None = None
) -> ShrinkResult:
    """Reduce the plan of a failed trial, in at most `budget` trials.

    `keep` selects a failure by any parts of its signature, as `no_loop` or `no_duplicate_effect:bookings`. The default
    is the most severe.
    """
    _require_budget(budget)
    library = Library.open()
    record = library.trial_record(trial)
    signature, original = _failure(record, keep, watcher), record.input
    opened = VerifiedSubmission.of(original.submission, Signer.of(library.home))
    if changed := [name for name in original.submission.digests if not opened.is_unchanged(name)]:
        raise BadInput(
            f"{', '.join(changed)} changed since {trial} ran, so its failure may be another now. "
            "Put that version back, or run the experiment again and shrink a new trial."
        )
    runs.require_variables(library.record(original.submission.run), "shrink")
    whole = original.submission.experiment
    data = single_trial(whole, original.slot.task, original.slot.scenario)
    data |= {"budget": whole["budget"]} if "budget" in whole else {}
    experiment = Experiment.model_validate(data, context=Plugins(opened.folder))
    files = frozenset(opened.folder / name for name in original.submission.digests)
    fired = {fault.rule for one in (record.evidence, *record.abandoned) for step in one.steps for fault in step.fired}
    like = original.slot.seed_label
    search = Search(kind="shrink", budget=budget, source=trial, keep=signature, fired=tuple(sorted(fired)), like=like)
    loaded = Loaded(
        opened.folder / original.submission.file, data, experiment, files, isolate=original.submission.isolated
    )
    if experiment.records:
        recorder = f"{original.submission.run}/{opened.experiment.recording_control(original.slot.task)}"
        loaded = replace(loaded, host_record=original.submission.host_record or recorder)
    result = await _run(loaded, search, watcher, run_id)
    if not isinstance(result, ShrinkResult):
        raise Unavailable(f"{result.run} ended with no result: {result.reason}.")
    return result


async def _run(loaded: Loaded, search: Search, watcher: Watcher, run_id: str | None) -> RunResult:
    name = runs.new_id(Library.open(), f"{search.kind}-{loaded.experiment.name}", run_id)
    outlined = {"search": search, "scenarios": (ScenarioPlan(name=search.kind),)}
    return await runs.run(replace(loaded, outlined=outlined), watcher, name)


def _require_budget(budget: int) -> None:
    if not 1 <= budget <= MOST_TRIALS:
        raise BadInput(f"the budget is a number of trials, from 1 to {MOST_TRIALS:,}.")


def _require_tried(name: str) -> None:
    known = {"all", *(prior.kind for prior in PRIORS), *(prior.name for prior in PRIORS)}
    if name in FAULTS.keys() - known:
        raise BadInput(f"explore cannot choose how to aim {name}. Write it under 'faults', and use 'faultkeep run'.")
    if name not in known:
        raise BadInput(f"there is no fault '{name}'. {suggestion(name, known)}")


def _failure(record: TrialRecord, keep: str | None, watcher: Watcher) -> Signature:
    playback, judgement = record.input.submission.playback, record.judgement
    if playback and playback.mode == "replay":
        raise BadInput(f"{record.id} is a replay, and shrinking needs the model. Shrink the trial that it replays.")
    if not record.input.plan:
        what = "has no faults" if record.input.scenario else "is a control"
        raise BadInput(f"{record.id} {what}, so there is no plan to shrink. Choose a trial that failed under faults.")
    if judgement.verdict != "fail":
        how = "passed" if judgement.verdict == "pass" else f"is undecided ({judgement.reason})"
        raise BadInput(f"{record.id} {how}, so it has no failure to keep. Choose a trial that failed.")
    found = [failure.signature for failure in failures(judgement, record.evidence, record.abandoned)]
    names = ", ".join(signature.name for signature in found)
    wanted = [one for one in found if keep is None or {*keep.split(":")} <= {*one.name.split(":")}]
    if not wanted:
        raise BadInput(f"{record.id} has no failure '{keep}'. It has: {names}.")
    if len(wanted) > 1:
        watcher.say(f"Keeping {wanted[0].name}. --keep chooses among: {names}.")
    return wanted[0]
