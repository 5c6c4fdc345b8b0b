"""`Client`: everything that the command line does, as blocking methods."""

import asyncio
import threading
import warnings
from collections.abc import Collection, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, TypedDict, TypeVar, Unpack

from faultkeep.api import (
    acceptance,
    baselines,
    cases,
    comparing,
    judging,
    reporting,
    runs,
    scheduling,
    search,
    validation,
    watching,
)
from faultkeep.api.doctor import Diagnostic, diagnose
from faultkeep.api.init import write_experiment
from faultkeep.api.library import Library
from faultkeep.api.runs import delete_runs, select_runs
from faultkeep.api.watcher import Watcher
from faultkeep.evidence.cases import Case
from faultkeep.evidence.index import Listing
from faultkeep.evidence.results import RunResult, ShrinkResult, TrialDetail
from faultkeep.loader.document import Document
from faultkeep.loader.load import Loaded, load, load_document
from faultkeep.report.listings import ScheduleEntry
from faultkeep.report.replay import ReplayResult
from faultkeep.report.validation import Validation
from faultkeep.runtime.connection import connect
from faultkeep.search import SHRINK_BUDGET
from faultkeep.stats.compare import ALPHA, MARGIN, Comparison
from faultkeep.stats.drift import TOLERANCE, Drift
from faultkeep.stats.window import THRESHOLD, Window

# A file, or the same as a mapping, whose paths are relative to the working directory.
Source: TypeAlias = str | Path | Mapping[str, Any]
_Section: TypeAlias = Mapping[str, Any]
T = TypeVar("T")


class ExperimentKeys(TypedDict, total=False):
    """The top-level keys of an experiment, with values as its file would have them."""

    name: str
    task: str | _Section | None
    tasks: Sequence[str | _Section] | None
    agent: _Section
    model: _Section | None
    models: Mapping[str, _Section]
    servers: Mapping[str, _Section]
    world: _Section | None
    worlds: Mapping[str, _Section]
    setup: str | Sequence[str] | None
    faults: Sequence[str | _Section]
    checks: Sequence[str | _Section]
    scenarios: Sequence[_Section]
    packs: Sequence[str]
    effects: Sequence[_Section]
    roles: _Section
    expect: Sequence[_Section] | _Section | None
    accepted: Sequence[Sequence[_Section]] | _Section
    claims: _Section
    waive: str | Sequence[str]
    linger: str | float | None
    trials: int
    controls: int
    seed: int
    concurrency: int
    limits: _Section
    budget: _Section
    min_pass_rate: float | None
    max_unknown: float
    stop_early: bool
    allow_remote: bool
    isolation: _Section | Literal["off"]
    hosts: Mapping[str, _Section]
    intercept: Sequence[str]
    prices: Mapping[str, _Section]
    judge: _Section | Literal["off"] | None
    paraphraser: _Section | None
    user: _Section | None


class Client:
    """Runs Faultkeep from Python. Each method is a command, and returns its `--json` output as typed objects.

    A verdict is never an exception. Every method raises `BadInput` for a bad argument or file, and `Unavailable` when
    the server or the disk fails. Inside a `with` block the embedded server stays up between calls. `watcher` receives
    messages and progress, which are dropped by default.
    """

    def __init__(self, watcher: Watcher | None = None) -> None:
        self._watcher, self._stack = watcher or Watcher(), ExitStack()

    def __enter__(self) -> Self:
        library = Library.open()
        self._stack.enter_context(_enter_sync(connect(library.home, library.archive, self._watcher.say)))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def init(
        self,
        command: Sequence[str],
        path: str | Path = "faultkeep.yaml",
        *,
        task: str | None = None,
        upstream: str | None = None,
        in_place: bool = False,
    ) -> list[str]:
        """Run `command` once, contained, and write its experiment to `path`. Returns notes for the user.

        `task` defaults to the command's last argument, and `upstream`, the provider's URL, to the agent's usual one.
        `in_place` is not needed, since every trial has its own copy of the project. An existing file is `BadInput`.
        """
        return _run_sync(write_experiment(command, Path(path), self._watcher, task=task, upstream=upstream))

    def doctor(self, experiment: Path | None = None) -> list[Diagnostic]:
        """Return a diagnostic for each thing that Faultkeep needs, and for the `experiment` file if given."""
        return _run_sync(diagnose(self._watcher, experiment))

    def validate(self, experiment: str | Path, *, static: bool = False) -> Validation:
        """Check the `experiment` file, and return its plan, warnings and estimated cost. Errors raise `BadInput`.

        The agent is started and runs up to its first call, unless `static`. No model is called.
        """
        return _run_sync(validation.validate(Path(experiment), static=static))

    def run(self, experiment: Source, *, id: str | None = None, **keys: Unpack[ExperimentKeys]) -> RunResult:
        """Run an `experiment`, which is a path or a mapping, to its end and return the result.

        `id` names the run, and is generated by default. `keys` replace the experiment's own, as in `trials=3`.
        """
        return _run_sync(runs.run(_load(experiment, keys), self._watcher, id))

    def explore(
        self,
        experiment: str | Path | list[str],
        *,
        id: str | None = None,
        budget: int | None = None,
        faults: Sequence[str] = (),
        strict: bool = False,
        seed: int | None = None,
        task: str | None = None,
        upstream: str | None = None,
    ) -> RunResult:
        """Try faults at each step of the agent in `experiment`. Returns a run whose `exploration` has the findings.

        `id` names the run, and `budget` is the most trials: by default 100, but after 30 a finding ends the search.
        `faults` are the only kinds to try, or `["all"]`. With `strict`, giving up is a failure. `seed` replaces the
        experiment's. A list in place of a file is the agent's command, whose experiment is discovered for `task` and
        `upstream`, as by `init`.
        """
        path, watcher = experiment if isinstance(experiment, list) else Path(experiment), self._watcher
        work = search.explore(
            path,
            watcher,
            budget=budget,
            faults=faults,
            strict=strict,
            seed=seed,
            run_id=id,
            task=task,
            upstream=upstream,
        )
        return _run_sync(work)

    def shrink(
        self, trial: str, *, id: str | None = None, budget: int = SHRINK_BUDGET, keep: str | None = None
    ) -> ShrinkResult:
        """Reduce the faults of a failed `trial`, given as `RUN/N`, and return the smallest plan that still fails.

        `id` names the new run, and `budget` is the most trials. `keep` selects the failure by its check, its table or
        both, and defaults to the most severe.
        """
        return _run_sync(search.shrink(trial, self._watcher, budget=budget, keep=keep, run_id=id))

    def submit(self, experiment: Source, *, id: str | None = None, **keys: Unpack[ExperimentKeys]) -> str:
        """Hand an `experiment` to the workers, and return the run's id. `id` and `keys` are as for `run`."""
        return _run_sync(runs.submit(_load(experiment, keys, here=False), self._watcher, id))

    def wait(self, run: str) -> RunResult:
        """Wait for the workers to finish the submitted `run`, and return its result."""
        return _run_sync(runs.wait(run, self._watcher))

    def resume(self, run: str | None = None) -> RunResult:
        """Continue an interrupted `run`, by default the latest, and return its result."""
        return _run_sync(runs.resume(self._watcher, run))

    def cancel(self, run: str) -> bool:
        """Stop `run` for good, keeping its finished trials. Returns False if it had already ended."""
        return _run_sync(runs.cancel(run, self._watcher))

    def worker(self) -> None:
        """Run the trials of submitted experiments, until interrupted."""
        _run_sync(runs.serve(self._watcher))

    def runs(self, *, reindex: bool = False) -> list[Listing]:
        """Return the stored runs, newest first. With `reindex`, the index is first rebuilt from their histories."""
        return Library.open().runs(self._watcher.say, rebuild=reindex)

    def result(self, run: str) -> RunResult:
        """Return the result of the stored `run`."""
        return Library.open().result(run)

    def trial(self, trial: str) -> TrialDetail:
        """Return a stored `trial`, given as `RUN/N` or `RUN/cN`, with its steps, effects and checks."""
        return Library.open().trial(trial)

    def report(
        self, run: str, path: str | Path, format: reporting.Format | None = None, *, baseline: str | Path | None = None
    ) -> None:
        """Write the report of `run` to `path`, in the `format` that its suffix implies unless one is given.

        `baseline` is a run's id or a file to compare with, in HTML or Markdown.
        """
        reporting.write_report(run, path, format, baseline=baseline)

    def judge(self, run: str, checks: str | Path) -> RunResult:
        """Return the result that the stored `run` has under the file `checks`. Nothing is run or stored."""
        return _run_sync(judging.judge_again(run, Path(checks)))

    def accept(self, trial: str, file: str | Path | None = None) -> acceptance.Acceptance:
        """Write the outcome of `trial` to the experiment `file`, by default the run's own, and return the change."""
        return acceptance.accept(trial, Path(file) if file else None)

    def replay(
        self, source: str | Path, *, live: bool = False, tools: bool = False, folder: Path | None = None
    ) -> ReplayResult:
        """Run the agent against the recorded model replies of `source`, a trial or a case. Returns the result.

        With `live`, the real model takes over where the agent diverges. With `tools`, tool servers are played from the
        record too. `folder` is the experiment's, if it has moved.
        """
        return _run_sync(cases.replay(source, self._watcher, live=live, tools=tools, folder=folder))

    def export(self, trial: str, path: str | Path) -> Case:
        """Write `trial` to `path` as a case, in YAML or, for `.json`, in JSON. Returns the case."""
        return cases.export(trial, Path(path))

    def save_baseline(self, run: str, path: str | Path) -> None:
        """Write the baseline of `run` to `path`, for `compare` and `drift`. Only another baseline is overwritten."""
        baselines.save(run, Path(path))

    def compare(
        self, baseline: str | Path, run: str | Path, *, alpha: float = ALPHA, margin: float = MARGIN
    ) -> Comparison:
        """Return whether `run` is worse than `baseline`. Each is a run's id or a file.

        `alpha` is the significance level, and `margin` the drop in pass rate that a pass rules out.
        """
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
        """Return what changed from `baseline` to `run`. Each is a run's id or a baseline file.

        `only` and `ignore` select aspects, and `tolerance` is the share by which an amount may move.
        """
        return comparing.drift(baseline, run, only=only, ignore=ignore, tolerance=tolerance)

    def window(
        self,
        seconds: float,
        *,
        threshold: float = THRESHOLD,
        experiments: Collection[str] = (),
        command: str | Sequence[str] | None = None,
        webhook: str | None = None,
    ) -> Window:
        """Return each experiment's pass rate over the runs of the last `seconds`, as `drift --window` does.

        `threshold` is the least rate that passes, and `experiments` limits it to those names. Alerts go to the standard
        input of `command`, and as a POST to `webhook`.
        """
        return _run_sync(
            watching.window(
                seconds, self._watcher, threshold=threshold, experiments=experiments, command=command, webhook=webhook
            )
        )

    def schedule(
        self,
        experiment: str | Path,
        cron: str,
        *,
        name: str | None = None,
        timezone: str = "UTC",
        overrides: ExperimentKeys | None = None,
        pin: bool = False,
    ) -> ScheduleEntry:
        """Have the workers run the `experiment` file at the times of `cron` in `timezone`. Returns the schedule.

        `name` defaults to the experiment's, and `overrides` replace its keys. With `pin`, a firing is refused once its
        files have changed.
        """
        path, watcher = Path(experiment), self._watcher
        work = scheduling.create(path, cron, watcher, name=name, timezone=timezone, overrides=overrides, pin=pin)
        return _run_sync(work)

    def schedules(self) -> list[ScheduleEntry]:
        """Return every schedule, with its next firing and its last run."""
        return _run_sync(scheduling.schedules(self._watcher))

    def unschedule(self, name: str) -> None:
        """Delete the schedule called `name`. Its runs are kept."""
        _run_sync(scheduling.delete(name, self._watcher))

    def prune(self, runs: Sequence[str] = (), *, older_than: float | None = None, keep: int | None = None) -> list[str]:
        """Delete the named `runs`, or else ended runs by age. Returns the ids of those deleted.

        `older_than` is an age in seconds, and `keep` spares that many of the newest.
        """
        if names := select_runs(runs, older_than, keep, self._watcher.say):
            _run_sync(delete_runs(names, self._watcher))
        return names


def _load(experiment: Source, keys: Mapping[str, Any], *, here: bool = True) -> Loaded:
    if isinstance(experiment, str | Path):
        return load(Path(experiment), keys, here=here)
    return load_document(Document.of("experiment", experiment), Path.cwd() / "experiment", keys, here=here)


def _run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end. On Ctrl-C it is cancelled, and given time to clean up."""
    with warnings.catch_warnings(), _on_thread(work) as result:
        # The SDK warns of what is routine when a trial is stopped.
        warnings.filterwarnings("ignore", "Cannot find activity to cancel")
        return result.result()


@contextmanager
def _enter_sync(manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
    """Keep an async context manager open for a `with` block."""
    entered = Future[T]()

    async def hold() -> None:
        async with manager as value:
            entered.set_result(value)
            await asyncio.Event().wait()

    with _on_thread(hold()) as ended:
        either: list[Future[Any]] = [entered, ended]
        wait(either, return_when=FIRST_COMPLETED)
        if not entered.done():
            ended.result()
        yield entered.result()


@contextmanager
def _on_thread(work: Coroutine[Any, Any, T]) -> Iterator[Future[T]]:
    """Run a coroutine on a thread of its own, since the caller's thread may have an event loop already."""
    started, result = Future[asyncio.Task[T]](), Future[T]()

    async def main() -> T:
        started.set_result(task := asyncio.ensure_future(work))
        return await task

    def run() -> None:
        try:
            result.set_result(asyncio.run(main()))
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, name="faultkeep", daemon=True)
    thread.start()
    task = started.result()
    try:
        yield result
    finally:
        # Its loop has closed if it is done.
        with suppress(RuntimeError):
            task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()
