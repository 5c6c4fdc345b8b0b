"""Histories kept in the store, since Temporal deletes its own in time."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from google.protobuf.message import DecodeError

from faultkeep.core.errors import BadInput, Unavailable, require_format
from faultkeep.evidence.blobs import Blobs
from faultkeep.evidence.history import HistoryChain, Reader
from faultkeep.evidence.records import RunRecord, TrialRecord
from faultkeep.evidence.store import Store

FORMAT = 1
# A flipped bit can also read as an unknown compression, or as encryption.
_DAMAGE = (zipfile.BadZipFile, zlib.error, DecodeError, KeyError, ValueError, EOFError, OSError, RuntimeError)
_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,99}(/c?\d+)?", re.ASCII)


def require_id(name: str, *, trial: bool) -> None:
    """Raise BadInput unless `name` is a valid id of a run or, with `trial`, of a run or a trial."""
    if not (match := _ID.fullmatch(name)) or (match[1] and not trial):
        example = " A trial's is like booking-3f9a/7." if trial else ""
        raise BadInput(f"'{name}' cannot be the id of a run: use up to 100 letters, digits, '.', '_' and '-'.{example}")


@dataclass(frozen=True)
class Archive:
    """A workflow's archive is a zip file: `manifest.json`, and each history as Temporal's own protobuf message."""

    store: Store

    def put(self, workflow: str, chain: HistoryChain) -> None:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as file:
            manifest = {"format": FORMAT, "workflow": workflow, "histories": len(chain)}
            file.writestr("manifest.json", json.dumps(manifest))
            for index, data in enumerate(chain.serialised()):
                file.writestr(f"{index}.binpb", data)
        self.store.put(_key(workflow), buffer.getvalue())

    def get(self, workflow: str) -> HistoryChain | None:
        if (data := self.store.get(_key(workflow))) is None:
            return None
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as file:
                manifest = json.loads(file.read("manifest.json"))
                require_format(f"the archive of {workflow}", manifest["format"], FORMAT)
                chain = HistoryChain(file.read(f"{index}.binpb") for index in range(manifest["histories"]))
                if not all(history.events for history in chain):
                    raise ValueError("a history is empty")
                return chain
        except _DAMAGE as error:
            raise Unavailable(f"the archive {_key(workflow)} is damaged: {error}") from error

    def has(self, workflow: str) -> bool:
        return self.store.has(_key(workflow))

    def reader(self, chain: HistoryChain) -> Reader:
        return Reader(chain, Blobs(self.store))

    def run(self, run: str) -> RunRecord | None:
        return RunRecord.read(self.reader(chain)) if (chain := self.get(run)) else None

    def trial(self, trial: str) -> TrialRecord | None:
        return TrialRecord.read(self.reader(chain)) if (chain := self.get(trial)) else None

    def runs(self) -> list[str]:
        return [name for name in self.store.names("runs") if _ID.fullmatch(name)]

    def trial_ids(self, run: str, also: Iterable[str] = ()) -> list[str]:
        """The archived trials of a run, and those labelled `also`, in order: controls first."""
        labels = {*also, *(name.removesuffix(".zip") for name in self.store.names(f"runs/{run}/trials"))}
        labels = {label for label in labels if _ID.fullmatch(f"{run}/{label}")}
        return [f"{run}/{label}" for label in sorted(labels, key=lambda label: (label[0] != "c", len(label), label))]

    def trials_size(self, run: str) -> int:
        return self.store.size(f"runs/{run}/trials")

    def trial_of(self, run: RunRecord, trial: str) -> TrialRecord | None:
        """None if it never ran. If its evidence cannot be read, a record that says what is `missing`."""
        label = trial.partition("/")[2]
        try:
            if (record := self.trial(trial)) or label not in run.finished:
                return record
            return run.placeholder(label, f"the archive {_key(trial)} is missing")
        except Unavailable as error:
            return run.placeholder(label, str(error))

    def trials(self, run: RunRecord) -> Iterator[TrialRecord]:
        """Every trial that is stored, or that the run counted."""
        return filter(None, (self.trial_of(run, trial) for trial in self.trial_ids(run.id, run.finished)))

    def delete(self, run: str) -> None:
        require_id(run, trial=False)
        self.store.delete(f"runs/{run}")


def _key(workflow: str) -> str:
    require_id(workflow, trial=True)
    run, _, label = workflow.partition("/")
    return f"runs/{run}/trials/{label}.zip" if label else f"runs/{run}/run.zip"
