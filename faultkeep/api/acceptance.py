"""Accepting a trial's outcome, as a snapshot test does. No server is needed."""

import difflib
from itertools import takewhile
from pathlib import Path

from pydantic import ValidationError

from faultkeep.api.library import Library
from faultkeep.checks.changes import fold
from faultkeep.checks.expectation import snapshot
from faultkeep.checks.outcome import attempts_of
from faultkeep.checks.samples import with_every_row
from faultkeep.core.data import Record, canonical
from faultkeep.core.errors import BadInput
from faultkeep.core.meaning import Meaning
from faultkeep.core.settings import field_errors
from faultkeep.evidence.files import decode
from faultkeep.loader.acceptance import rewrite, with_outcome
from faultkeep.loader.document import LARGEST_FILE, read


class Acceptance(Record):
    """What was written to `file`, under `key`. `diff` is empty if the file had it already."""

    format: int = 1
    trial: str
    file: Path
    key: str
    diff: str


def accept(trial: str, file: Path | None = None) -> Acceptance:
    """Write a control's net change to its experiment as `expect`, or add another trial's to `accepted`.

    `file` is by default the one that the run came from. Raises BadInput, and then changes nothing.
    """
    library = Library.open()
    record = library.trial_record(trial)
    evidence, submission = record.evidence, record.input.submission
    if evidence.closing is None or not evidence.closing.resources:
        why = "was cut short" if evidence.closing is None else "had no world"
        raise BadInput(f"{trial} {why}, so it has no outcome to accept.")
    path = file or Path(submission.folder, submission.file)
    if not file and not path.is_file():
        raise BadInput(f"the run's experiment is not at {path}. Name it: faultkeep accept {trial} FILE")
    document, run = read(path), library.record(submission.run)
    try:
        meaning = Meaning.among(document.top_level())
    except ValidationError as error:
        raise document.error(field_errors(error)) from None
    if evidence.control:
        controls = takewhile(lambda one: one.evidence.control, library.archive.trials(run))
        own = (one for one in controls if one.is_baseline and one.input.slot.task == record.input.slot.task)
        evidence = evidence.replace(controls=tuple(one.evidence for one in own))
    attempt, variants = attempts_of(with_every_row(evidence.replace(meaning=meaning)))
    varying = {column: seen for variant in variants for column, seen in variant.varying.items()}
    rows = snapshot(fold(attempt.writes), varying, with_prose=evidence.control)
    if len(canonical(rows)) > LARGEST_FILE // 8:
        raise BadInput(f"{trial} changed too much to write down ({len(rows):,} rows). Give its writes a role instead.")
    key = "expect" if evidence.control else "accepted"
    by_task = len(run.input.outline.tasks) > 1 or isinstance(document.data.get(key), dict)
    old = new = decode(path.read_bytes())
    known = (meaning.expected_for(evidence.task),) if evidence.control else meaning.accepted_for(evidence.task)
    if Meaning.among({"expect": rows}).expect not in known:
        new = rewrite(path, lambda text: with_outcome(text, path, key, record.input.task if by_task else None, rows))
    diff = difflib.unified_diff(old.splitlines(), new.splitlines(), path.name, path.name, n=1, lineterm="")
    return Acceptance(trial=trial, file=path, key=key, diff="\n".join(diff))
