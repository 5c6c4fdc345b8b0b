"""Reading stored runs. None of it needs a server."""

from collections.abc import Callable
from dataclasses import dataclass

from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.core.text import suggestion
from faultkeep.evidence.archive import Archive, require_id
from faultkeep.evidence.home import Home
from faultkeep.evidence.index import Index, Listing
from faultkeep.evidence.records import RunRecord, TrialRecord
from faultkeep.evidence.redaction import FieldMasks
from faultkeep.evidence.results import RESTORE_ADVICE, RunResult, TrialDetail, with_controls
from faultkeep.evidence.store import open_store


@dataclass(frozen=True)
class Library:
    home: Home
    archive: Archive

    @classmethod
    def open(cls) -> "Library":
        home = Home.find()
        return cls(home, Archive(open_store(home)))

    def runs(self, warn: Callable[[str], None], *, rebuild: bool = False) -> list[Listing]:
        index = Index(self.home.path / "index.sqlite", self.archive, self._recount)
        if rebuild:
            index.discard()
        return index.runs(warn)

    def _recount(self, run: RunRecord) -> Listing:
        result = RunResult.of(run, self.archive.trials(run))
        return Listing.of(run).replace(**result.model_dump(include={"verdict", "passed", "failed", "unknown"}))

    def record(self, run: str) -> RunRecord:
        require_id(run, trial=False)
        if (record := self.archive.run(run)) is None:
            if self.archive.trial_ids(run):
                raise Unavailable(f"the archive runs/{run}/run.zip is missing. {RESTORE_ADVICE}")
            raise self.not_found(run)
        return record

    def result(self, run: str, masks: FieldMasks | None = None) -> RunResult:
        """The values of fields such as `password` are masked in it, and `masks` learn them."""
        record, fields = self.record(run), masks or FieldMasks()
        trials = (one.masked(fields) for one in self.archive.trials(record))
        return fields.hide(RunResult.of(record, trials))

    def trial(self, trial: str) -> TrialDetail:
        """It is masked as a `result` is."""
        record, missing = self._with_controls(trial)
        (masks := FieldMasks()).learn(record.evidence.controls)
        record = record.masked(masks)
        for what in missing:
            record = record.with_missing_evidence(f"it was judged against a control, and {what}")
        return TrialDetail.of_run(record, self.record(record.input.submission.run).input.outline.scripted)

    def trial_record(self, trial: str) -> TrialRecord:
        """Its evidence has the controls that it was judged against. Raises Unavailable if any cannot be read."""
        record, missing = self._with_controls(trial)
        if missing:
            raise Unavailable(f"{trial} was judged against a control, and {missing[0]}. {RESTORE_ADVICE}")
        return record

    def _with_controls(self, trial: str) -> tuple[TrialRecord, list[str]]:
        """The trial, and what is missing of its controls."""
        require_id(trial, trial=True)
        run = self.record(trial.partition("/")[0])
        if record := self.archive.trial_of(run, trial):
            if record.missing:
                raise Unavailable(f"{trial} cannot be read: {record.missing}. {RESTORE_ADVICE}")
            earlier = [self.archive.trial_of(run, f"{run.id}/{label}") for label in record.input.controls]
            *_, record = with_controls([*filter(None, earlier), record])
            return record, [control.missing for control in earlier if control and control.missing]
        outline, label = run.input.outline, trial.partition("/")[2]
        trials, controls = outline.size - outline.control_count, outline.control_count
        if outline.search and run.conclusion:
            trials = max(run.conclusion.progress.started - controls, 0)
        if 1 <= int(label.lstrip("c")) <= (controls if label.startswith("c") else trials):
            raise BadInput(f"{trial} {_why_missing(run, label)}")
        also = f", and its controls c1 to c{controls}" if controls else ""
        raise BadInput(f"there is no trial {trial}. The run's trials are 1 to {trials}{also}.")

    def not_found(self, run: str) -> BadInput:
        hint = suggestion(run, self.archive.runs(), "'faultkeep list runs' shows those there are.")
        return BadInput(f"there is no run '{run}' in {self.home.path}. {hint}")


def _why_missing(run: RunRecord, label: str) -> str:
    if not run.ended:
        return f"has not finished. If nothing is running it, try 'faultkeep resume {run.id}'."
    if run.conclusion and not label.startswith("c"):
        progress, scenario = run.conclusion.progress, (int(label) - 1) // run.input.outline.per_scenario
        if scenario in progress.inapplicable:
            return f"never ran: its scenario is not applicable ({progress.inapplicable[scenario]})."
        if progress.tally(scenario).decided:
            return "never ran: its scenario stopped early."
    return "never ran."
