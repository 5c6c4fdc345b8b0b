"""Keeping a trial as a case, and running the agent against its record."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from faultkeep.api import runs
from faultkeep.api.library import Library
from faultkeep.api.watcher import Watcher
from faultkeep.core.data import canonical
from faultkeep.core.errors import BadInput
from faultkeep.core.evidence import Evidence, Playback, Recording
from faultkeep.core.placeholders import map_text
from faultkeep.core.secret_rules import is_credential
from faultkeep.evidence.blobs import Blobs
from faultkeep.evidence.cases import FORMAT, Case
from faultkeep.evidence.files import write_whole
from faultkeep.evidence.records import TrialRecord
from faultkeep.evidence.redaction import FieldMasks, Masks, holds
from faultkeep.evidence.signatures import Signer
from faultkeep.experiment.single_trial import single_trial
from faultkeep.experiment.spec import Experiment
from faultkeep.loader.credentials import extract_credentials
from faultkeep.loader.submission import VerifiedSubmission
from faultkeep.loader.templates import variables_used
from faultkeep.report.replay import ReplayResult
from faultkeep.trial.replay.cases import as_variables, dotenv_of, dummies, load_case, with_secrets_as_variables

_LONGEST_WORD = 8
_DUMMIES = {"none", "null", "true", "false", "test", "dummy", "unused"}


def export(trial: str, path: Path) -> Case:
    """Write a trial as a case: JSON if `path` ends in `.json`, else YAML. It replaces only another case."""
    if path.is_dir():
        raise BadInput(f"cannot write {path}: it is a folder.")
    if path.exists() and path.stat().st_size:
        try:
            Case.read(path)
        except BadInput:
            raise BadInput(f"{path} exists, and is not a case. Choose another name, or delete it first.") from None
    library = Library.open()
    record = library.trial_record(trial)
    case = _masked(_case_of(library, record), record)
    case = case.replace(folder=os.path.relpath(case.folder, path.resolve().parent))
    write_whole(path, case.text(as_json=path.suffix == ".json").encode())
    path.chmod(0o644)
    return case


def unmasked(case: Case, path: Path) -> list[str]:
    """The variables and fields that are named like credentials, and whose values are still in the case at `path`."""
    text, variables = case.model_dump_json(), dotenv_of(case.experiment, path.parent / case.folder) | dict(os.environ)
    secrets = {name: value for name, value in variables.items() if is_credential(name) and len(value) > 3}
    names = [name for name, value in secrets.items() if value.lower() not in _DUMMIES and holds(text, value)]
    (fields := FieldMasks()).learn(case.recording)
    return sorted(names) + ["a credential written in the experiment"] * (fields.hide(case.recording) != case.recording)


async def replay(
    source: str | Path, watcher: Watcher, *, live: bool = False, tools: bool = False, folder: Path | None = None
) -> ReplayResult:
    """Run the agent as it is now against a stored trial or a case. `folder` is the experiment's, if it has moved."""
    if live and tools:
        raise BadInput("with the tools played from the record there is nothing to go on live with. Choose one.")
    library, secrets = Library.open(), dict[str, str]()
    if isinstance(source, Path) or os.path.exists(source) or Path(source).suffix in {".yaml", ".yml", ".json"}:
        case = Case.read(Path(source))
        recorded = Path(source).resolve().parent / case.folder
    else:
        record = library.trial_record(source)
        # The experiment names programs, and a store can be shared.
        opened = VerifiedSubmission.of(record.input.submission, Signer.of(library.home))
        case, recorded, secrets = _case_of(library, record), opened.folder, as_variables(_written_credentials(opened))
    if not (folder := (folder or recorded).resolve()).is_dir():
        raise BadInput(f"the experiment's folder, {folder}, is not there. Say where it is now with --folder.")
    experiment, held = with_secrets_as_variables(case.experiment)
    with _variables(secrets | held if live else dummies(experiment, case.recording, folder) | secrets | held):
        loaded = load_case(str(source), experiment, folder, offline=not live)
        name = runs.new_id(library, f"replay-{loaded.experiment.name}")
        blob = Blobs(library.archive.store, name).keep(case.recording.model_dump_json().encode())
        outline = loaded.outline()
        # Here a fault that no longer fires is news, even if it came from a pack.
        plan = tuple(one.replace(optional=False, writers=case.writers) for one in outline.scenarios[0].plan)
        own = {
            "name": f"replay-{outline.name}",
            "controls": 0,
            "scenarios": (outline.scenarios[0].replace(plan=plan),),
            "scripted": case.scripted,
            "like": case.like,
        }
        playback = Playback(mode="replay", blob=blob, live=live, tools=tools)
        await runs.run(replace(loaded, playback=playback, outlined=own, isolate=case.isolated), watcher, name)
    return ReplayResult.of(str(source), case, library.trial(f"{name}/1"), library.trial_record(f"{name}/1"), playback)


def _case_of(library: Library, record: TrialRecord) -> Case:
    trial, judgement = record.input, record.judgement
    if record.evidence.closing is None:
        raise BadInput(f"{record.id} was cut short, so there is no whole record of it. Choose another trial.")
    run, controls = trial.submission.run, tuple(map(_without_passthrough, record.evidence.controls))
    failed = tuple(check.kind for check in judgement.checks if check.verdict == "fail")
    return Case(
        faultkeep_case=FORMAT,
        verdict=judgement.verdict,
        reason=judgement.reason,
        folder=trial.submission.folder,
        like=trial.slot.seed_label,
        writers=next((trigger.writers for trigger in trial.plan if trigger.writers), ()),
        scripted=library.record(run).input.outline.scripted,
        isolated=trial.submission.isolated,
        experiment=single_trial(trial.submission.experiment, trial.slot.task, trial.slot.scenario),
        recording=Recording(id=record.id, trial=record.evidence.replace(controls=()), controls=controls, failed=failed),
    )


def _without_passthrough(control: Evidence) -> Evidence:
    """A control is never played, so it needs none of its embeddings."""
    steps = tuple(step.replace(passthrough=()) for step in control.steps)
    return control.replace(steps=steps, closing=control.closing and control.closing.replace(passthrough=()))


def _masked(case: Case, record: TrialRecord) -> Case:
    """Mask secrets again: the release or worker that stored the run may have known fewer."""
    # Nothing is run or imported, so a submission that another key signed will do.
    submission, masks = record.input.submission, Masks()
    credentials = _written_credentials(opened := VerifiedSubmission(submission, Experiment.model_construct()))  # type: ignore[call-arg]
    credentials |= extract_credentials(submission.experiment)[1]
    used = {f"env.{name}" for name in variables_used(submission.experiment) if not is_credential(name)}
    for name, value in opened.masks(credentials).known.items():
        # Masking a mere setting, or a password that is an ordinary word, would change what the experiment says.
        if name not in used and not (value.isalpha() and len(value) <= _LONGEST_WORD):
            masks.add(name, value)
    experiment = map_text(with_secrets_as_variables(case.experiment, masks)[0], masks.hide)
    reason, recording = masks.hide(case.reason), masks.hide(case.recording)
    # The experiment's checks and scripts need the values that it spells out.
    (fields := FieldMasks()).learn(recording, but=canonical(experiment))
    return case.replace(experiment=experiment, reason=fields.hide(reason), recording=fields.hide(recording))


def _written_credentials(opened: VerifiedSubmission) -> dict[str, str]:
    """The credentials written in the experiment file, if it is unchanged since the run."""
    with suppress(BadInput):
        if opened.is_unchanged(opened.submission.file):
            return opened.credentials()
    return {}


@contextmanager
def _variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for the worker in this process. It does not pass them to child processes."""
    added = {name: value for name, value in values.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
