"""Reading stored runs. None of it needs a server."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from faultkeep.core.errors import BadInput
from faultkeep.core.phrasing import suggestion
from faultkeep.evidence.archive import Archive, require_id
from faultkeep.evidence.index import Index, Listing
from faultkeep.evidence.records import RunRecord
from faultkeep.evidence.store import open_store
from faultkeep.host.home import Home
from faultkeep.report import ndjson
from faultkeep.report.result import RunResult, TrialDetail


@dataclass(frozen=True)
class Library:
    home: Home
    archive: Archive

    @classmethod
    def open(cls) -> "Library":
        home = Home.find()
        return cls(home, Archive(open_store(home)))

    def runs(self, warn: Callable[[str], None], *, rebuild: bool = False) -> list[Listing]:
        index = Index(self.home.path / "index.sqlite", self.archive)
        if rebuild:
            index.discard()
        return index.runs(warn)

    def record(self, run: str) -> RunRecord:
        require_id(run, trial=False)
        if (record := self.archive.run(run)) is None:
            raise self.not_found(run)
        return record

    def result(self, run: str) -> RunResult:
        return RunResult.of(self.record(run), self.archive.trials(run))

    def trial(self, trial: str) -> TrialDetail:
        require_id(trial, trial=True)
        run = self.record(trial.partition("/")[0])
        if record := self.archive.trial(trial):
            return TrialDetail.of_run(record, run.order.outline.scripted)
        outline, label = run.order.outline, trial.partition("/")[2]
        trials, controls = outline.size - outline.control_count, outline.control_count
        if 1 <= int(label.lstrip("c")) <= (controls if label.startswith("c") else trials):
            raise BadInput(
                f"{trial} "
                + (
                    "never ran."
                    if run.ended
                    else f"has not finished. If nothing is running it, try 'faultkeep resume {run.id}'."
                )
            )
        also = f", and its controls c1 to c{controls}" if controls else ""
        raise BadInput(f"there is no trial {trial}. The run's trials are 1 to {trials}{also}.")

    def ndjson(self, run: str) -> Iterator[str]:
        return ndjson.lines(self.result(run), self.archive.trials(run))

    def not_found(self, run: str) -> BadInput:
        hint = suggestion(run, self.archive.runs())
        hint = hint if hint.startswith("Did") else "'faultkeep list runs' shows those there are."
        return BadInput(f"there is no run '{run}' in {self.home.path}. {hint}")
