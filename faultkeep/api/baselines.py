"""Runs and files as snapshots to compare."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from faultkeep.api.library import Library
from faultkeep.core.data import JsonObject, Record, parsed_object
from faultkeep.core.errors import BadInput, Unavailable, require_format
from faultkeep.evidence.files import decode, write_whole
from faultkeep.evidence.records import TrialRecord
from faultkeep.evidence.redaction import Masks
from faultkeep.evidence.results import RESTORE_ADVICE, TrialResult
from faultkeep.stats.behaviour import Behaviour
from faultkeep.stats.snapshot import FORMAT, Key, Snapshot, Trial, cases_of

_KIND = Snapshot.model_fields["kind"].default
# A list of numbers, one to the line. No string can match, since a line break in one is escaped.
_NUMBERS = re.compile(r"\[\n[-+\d.e,\s]+\]")


class LoadedSnapshot(NamedTuple):
    """`saved` means that it is a baseline file. `started` is known only of a stored run."""

    snapshot: Snapshot
    saved: bool = False
    started: float | None = None


class _PrintedScenario(Record):
    name: str
    skipped: int = 0


class _PrintedRun(Record):
    """The output of `run --json`."""

    run: str
    experiment: str
    stopped: str = ""
    search: str | None = None
    missing: dict[str, str] = {}
    scenarios: list[_PrintedScenario]
    controls: list[Trial]
    trials: list[Trial]


def read(name: str | Path) -> LoadedSnapshot:
    """A stored run by its id, a baseline file, or a file with the output of `run --json`."""
    library = Library.open()
    if isinstance(name, str) and name in library.archive.runs():
        return _stored(library, name)
    if isinstance(name, str) and os.sep not in name and not name.endswith(".json") and not os.path.isfile(name):
        raise library.not_found(name)
    data = _document(Path(name))
    try:
        if data.get("kind") == _KIND:
            return LoadedSnapshot(Snapshot.model_validate(data), saved=True)
        if "trials" in data and "run" in data:
            return LoadedSnapshot(_printed(_PrintedRun.model_validate(data)))
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{name} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    raise BadInput(
        f"{name} is neither a baseline nor the output of 'run --json'. Make one with: faultkeep compare RUN --save FILE"
    )


def save(run: str | Path, path: Path, *, counts_only: bool = False) -> Snapshot:
    """Write the baseline of `run`, an id or a file, to `path`. With `counts_only`, it cannot serve `drift`.

    Returns what was written. Raises BadInput if the run has no decided trial or `path` is another kind of file, and
        Unavailable if the run's evidence is missing.
    """
    snapshot = read(run).snapshot
    if not any(case.decided for case in snapshot.cases):
        raise BadInput(f"{snapshot.run} has no decided trial, so it would be no use as a baseline.")
    if not path.parent.is_dir():
        raise BadInput(f"cannot write {path}: its folder does not exist.")
    if path.exists() and (not path.is_file() or (path.stat().st_size and _document(path).get("kind") != _KIND)):
        raise BadInput(f"{path} is not a baseline, so it was left as it is. Choose another name.")
    snapshot = snapshot.without_behaviour() if counts_only else snapshot
    data = snapshot.model_dump(mode="json")
    # What a reviewer looks for comes first.
    data["cases"] = [{"scenario": case["scenario"], "task": case["task"], **case} for case in data["cases"]]
    text = _NUMBERS.sub(lambda found: json.dumps(json.loads(found[0])), json.dumps(data, indent=2, ensure_ascii=False))
    write_whole(path.resolve(), f"{text}\n".encode(errors="replace"))
    path.chmod(0o644)
    return snapshot


def _document(path: Path) -> JsonObject:
    try:
        data = parsed_object(decode(path.read_bytes()))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        return {}
    if isinstance(found := data.get("format"), int):
        require_format(str(path), found, FORMAT)
    return data


def _stored(library: Library, name: str) -> LoadedSnapshot:
    run = library.record(name)
    outline = run.input.outline
    _refuse_search(name, outline.search.kind if outline.search else None)
    trials: list[Trial] = []
    behaviours: dict[Key, Behaviour] = {}
    texts: dict[str, list[str]] = {}
    for record in library.archive.trials(run):
        if record.missing:
            raise Unavailable(f"{name} cannot be compared: {record.missing}. {RESTORE_ADVICE}")
        trials.append(trial := Trial.model_validate(TrialResult.of(record), from_attributes=True))
        if _has_agent_behaviour(record):
            behaviours.setdefault((trial.scenario, trial.task), Behaviour()).add(record.evidence, record.id, texts)
    scenarios = [None] * bool(outline.controls) + [scenario.name for scenario in outline.scenarios]
    tasks = Masks().hide(outline.tasks)
    snapshot = Snapshot(
        run=name,
        experiment=outline.name,
        stopped=run.conclusion.progress.stopped if run.conclusion else run.abort_reason or "the run has not finished",
        stop_early=outline.gate.stop_early,
        cases=cases_of([(scenario, task) for scenario in scenarios for task in tasks], trials, behaviours),
        texts=texts,
    )
    return LoadedSnapshot(snapshot, started=run.started)


def _refuse_search(run: str, search: str | None) -> None:
    if search:
        raise BadInput(
            f"{run} was made by {search}, which chooses its trials, so they give no rates to compare. "
            "Put its plan in the experiment, and use 'faultkeep run'."
        )


def _has_agent_behaviour(record: TrialRecord) -> bool:
    judgement = record.judgement
    invalid = any(check.kind in {"infrastructure", "agent_started"} for check in judgement.checks)
    return judgement.exposed and record.evidence.closing is not None and not invalid


def _printed(result: _PrintedRun) -> Snapshot:
    _refuse_search(result.run, result.search)
    if result.missing:
        raise Unavailable(f"{result.run} cannot be compared: {next(iter(result.missing.values()))}. {RESTORE_ADVICE}")
    trials = [*result.controls, *result.trials]
    tasks = dict.fromkeys(trial.task for trial in trials)
    scenarios = [None] * bool(result.controls) + [scenario.name for scenario in result.scenarios]
    cases = cases_of([(scenario, task) for scenario in scenarios for task in tasks], trials, {})
    early = any(scenario.skipped for scenario in result.scenarios)
    return Snapshot(run=result.run, experiment=result.experiment, stopped=result.stopped, stop_early=early, cases=cases)
