"""A run as one JSON object per line: the run, then each trial followed by its steps and effects."""

import json
from collections.abc import Iterable, Iterator

from faultkeep.core.bulk import every_row
from faultkeep.core.data import JsonObject
from faultkeep.evidence.records import TrialRecord
from faultkeep.evidence.redaction import FieldMasks
from faultkeep.evidence.results import FORMAT, RunResult, TrialResult, with_controls


def lines(run: RunResult, records: Iterable[TrialRecord]) -> Iterator[str]:
    (masks := FieldMasks()).learn(run)
    yield _line("run", masks.hide(run.model_dump(mode="json", exclude={"controls", "trials"})))
    for stored in with_controls(records):
        record = stored.masked(FieldMasks())
        yield _line("trial", TrialResult.of(record).model_dump(mode="json", exclude={"effects"}))
        for number, attempt in [*enumerate(record.abandoned), (None, record.evidence)]:
            # An abandoned attempt has types of its own, so that counting `effect` lines gives the ledger.
            prefix, place = ("", {}) if number is None else ("abandoned_", {"attempt": number})
            for step in attempt.steps:
                fields = step.model_dump(mode="json", exclude={"effects"})
                yield _line(f"{prefix}step", {"trial": record.id, **place, "number": step.number, **fields})
            for effect in every_row(attempt.changes):
                yield _line(f"{prefix}effect", {"trial": record.id, **place, **effect.model_dump(mode="json")})


def _line(kind: str, fields: JsonObject) -> str:
    return json.dumps({"format": FORMAT, "type": kind, **fields}) + "\n"
