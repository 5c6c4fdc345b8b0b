"""All that the command line does, for programs that do not want to await anything."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeAlias

from faultkeep.api import (
    acceptance,
    baselines,
    cases,
    comparing,
    judging,
    reporting,
    scheduling,
    search,
    validation,
    watching,
)
from faultkeep.api import init as starting
from faultkeep.api import prune as pruning
from faultkeep.api import runs as running
from faultkeep.api.doctor import Symptom, examine
from faultkeep.api.library import Library
from faultkeep.api.sync import holding, wait_for
from faultkeep.api.watcher import Watcher
from faultkeep.evidence.cases import Case
from faultkeep.evidence.index import Listing
from faultkeep.evidence.results import RunResult, ShrinkResult, TrialDetail
from faultkeep.loader.document import Document
from faultkeep.loader.load import Loaded, load, load_document
from faultkeep.report.replay import ReplayResult
from faultkeep.report.schedules import ScheduleEntry
from faultkeep.report.validation import Validation
from faultkeep.runtime.connection import connect
from faultkeep.stats.compare import ALPHA, MARGIN, Comparison
from faultkeep.stats.drift import TOLERANCE, Drift
from faultkeep.stats.window import Window

# A file, or the same as a mapping, whose paths are relative to the working directory.
Source: TypeAlias = str | Path | Mapping[str, Any]


class Client:
    """Each method is the command of that name, and returns what that prints with `--json`, as typed objects.

    A verdict is never an exception. Bad input raises BadInput, and a failure of the server or disk Unavailable.
    Inside a `with` block the embedded server stays up between calls. Keyword arguments that are not named
    replace the experiment's own keys: `trials=3`, `packs=["ambiguous-write"]`.
    """

    def __init__(self, watcher: Watcher | None = None) -> None:
        self._watcher, self._stack = watcher or Watcher(), ExitStack()

    def __enter__(self) -> Self:
        library = Library.open()
        self._stack.enter_context(holding(connect(library.home, library.archive, self._watcher.say)))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def init(self, command: Sequence[str], path: str | Path = "faultkeep.yaml", **options: Any) -> list[str]:
        """With the command's `task`, `upstream` and `in_place`. Returns its notes."""
        return starting.init(command, Path(path), **options)

    def doctor(self, experiment: Path | None = None) -> list[Symptom]:
        return wait_for(examine(self._watcher, experiment))

    def validate(self, experiment: str | Path, *, static: bool = False) -> Validation:
        return wait_for(validation.validate(Path(experiment), static=static))

    def run(self, experiment: Source, *, id: str | None = None, **keys: Any) -> RunResult:
        return wait_for(running.run(_loaded(experiment, keys), self._watcher, id))

    def explore(self, experiment: str | Path, *, id: str | None = None, **options: Any) -> RunResult:
        """With the command's `budget`, `faults`, `strict` and `seed`. The findings are in `exploration`."""
        return wait_for(search.explore(Path(experiment), self._watcher, run_id=id, **options))

    def shrink(self, trial: str, *, id: str | None = None, **options: Any) -> ShrinkResult:
        """With the command's `budget` and `keep`."""
        return wait_for(search.shrink(trial, self._watcher, run_id=id, **options))

    def submit(self, experiment: Source, *, id: str | None = None, **keys: Any) -> str:
        return wait_for(running.submit(_loaded(experiment, keys, here=False), self._watcher, id))

    def wait(self, run: str) -> RunResult:
        return wait_for(running.wait(run, self._watcher))

    def resume(self, run: str | None = None) -> RunResult:
        return wait_for(running.resume(self._watcher, run))

    def cancel(self, run: str) -> bool:
        return wait_for(running.cancel(run, self._watcher))

    def worker(self) -> None:
        """Until interrupted."""
        wait_for(running.serve(self._watcher))

    def runs(self, *, reindex: bool = False) -> list[Listing]:
        return Library.open().runs(self._watcher.say, rebuild=reindex)

    def result(self, run: str) -> RunResult:
        return Library.open().result(run)

    def trial(self, trial: str) -> TrialDetail:
        return Library.open().trial(trial)

    def report(
        self, run: str, path: str | Path, format: reporting.Format | None = None, *, baseline: str | Path | None = None
    ) -> None:
        reporting.write_report(run, path, format, baseline=baseline)

    def judge(self, run: str, checks: str | Path) -> RunResult:
        return wait_for(judging.judge_again(run, Path(checks)))

    def accept(self, trial: str, file: str | Path | None = None) -> acceptance.Acceptance:
        return acceptance.accept(trial, Path(file) if file else None)

    def replay(
        self, source: str | Path, *, live: bool = False, tools: bool = False, folder: Path | None = None
    ) -> ReplayResult:
        return wait_for(cases.replay(source, self._watcher, live=live, tools=tools, folder=folder))

    def export(self, trial: str, path: str | Path) -> Case:
        return cases.export(trial, Path(path))

    def save_baseline(self, run: str, path: str | Path) -> None:
        baselines.save(run, Path(path))

    def compare(
        self, baseline: str | Path, run: str | Path, *, alpha: float = ALPHA, margin: float = MARGIN
    ) -> Comparison:
        return comparing.compare(baseline, run, alpha=alpha, margin=margin)

    def drift(
        self,
        baseline: str | Path,
        run: str | Path,
        *,
        only: Collection[str] = (),
        ignore: Collection[str] = (),
        tolerance: float = TOLERANCE,
    ) -> Drift:
        return comparing.drift(baseline, run, only=only, ignore=ignore, tolerance=tolerance)

    def window(self, seconds: float, **options: Any) -> Window:
        """`drift --window`, with its `threshold`, `experiments`, `command` and `webhook`."""
        return wait_for(watching.window(seconds, self._watcher, **options))

    def schedule(self, experiment: str | Path, cron: str, **options: Any) -> ScheduleEntry:
        """`schedule create`, with its `name`, `timezone`, `overrides` and `pin`."""
        return wait_for(scheduling.create(Path(experiment), cron, self._watcher, **options))

    def schedules(self) -> list[ScheduleEntry]:
        return wait_for(scheduling.schedules(self._watcher))

    def unschedule(self, name: str) -> None:
        wait_for(scheduling.delete(name, self._watcher))

    def prune(self, runs: Sequence[str] = (), *, older_than: float | None = None, keep: int | None = None) -> list[str]:
        if names := pruning.choose(runs, older_than, keep, self._watcher):
            wait_for(pruning.delete(names, self._watcher))
        return names


def _loaded(experiment: Source, keys: Mapping[str, Any], *, here: bool = True) -> Loaded:
    if isinstance(experiment, str | Path):
        return load(Path(experiment), keys, here=here)
    return load_document(Document.of("experiment", experiment), Path.cwd() / "experiment", keys, here=here)
