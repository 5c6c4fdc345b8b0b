"""Starting, following, cancelling and deleting runs."""

import asyncio
import gc
import os
import re
import secrets
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path

from faultkeep.api.library import Library
from faultkeep.api.watcher import Watcher
from faultkeep.core.errors import BadInput
from faultkeep.evidence.archive import require_id
from faultkeep.evidence.records import RunRecord
from faultkeep.evidence.results import RunResult
from faultkeep.evidence.signatures import Signer
from faultkeep.isolation.mechanisms import choose
from faultkeep.loader.load import Loaded
from faultkeep.loader.submission import VerifiedSubmission
from faultkeep.loader.templates import variables_used
from faultkeep.protocols import providers
from faultkeep.runtime.connection import Connection, connect
from faultkeep.runtime.runs import Runs, id_taken, run_lock
from faultkeep.runtime.worker import work
from faultkeep.worlds.backup import Backup, put_back_abandoned
from faultkeep.worlds.places import fixed_path, shared_worlds

_WAITING_TO_RESUME = "Process {} is still working on this run. Waiting for it; if it ends, this one goes on."
_WAITING_TO_CANCEL = "Waiting for process {} to stop the run's trials and clean up."
# A run made by `run` has a queue to itself, so that its agents get that command's environment and no other's.
_OWN_QUEUE = "faultkeep-run-"


async def run(loaded: Loaded, watcher: Watcher, run_id: str | None = None) -> RunResult:
    """Run an experiment to its end, with a worker in this process."""
    return (await run_together([(loaded, run_id)], watcher))[0]


async def run_together(experiments: Sequence[tuple[Loaded, str | None]], watcher: Watcher) -> list[RunResult]:
    library = Library.open()
    names = [new_id(library, loaded.experiment.name, run_id) for loaded, run_id in experiments]
    for loaded in (loaded for loaded, _ in experiments if loaded.isolated):
        choose(loaded.path.parent)
    temporal = any(loaded.experiment.agent.temporal for loaded, _ in experiments)
    async with _connected(library, watcher, agents_settings=temporal) as connection:
        connection.announce(watcher.say)
        for name, (loaded, _) in zip(names, experiments, strict=True):
            await _start(connection, loaded, name, _OWN_QUEUE + names[0], watcher)
        await _await_runs(connection, names, _OWN_QUEUE + names[0], watcher, alone=True)
    # The evidence that was judged is cyclic garbage by now, and as large as what is about to be read.
    gc.collect()
    return [library.result(name) for name in names]


async def submit(loaded: Loaded, watcher: Watcher, run_id: str | None = None) -> str:
    """Hand an experiment to the workers of the shared queue, and return the run's id."""
    library = Library.open()
    name, queue = new_id(library, loaded.experiment.name, run_id), library.home.shared_queue()
    async with _connected(library, watcher, agents_settings=bool(loaded.experiment.agent.temporal)) as connection:
        connection.announce(watcher.say)
        await _start(connection, loaded, name, queue, watcher)
        await _warn_if_unserved(connection, name, queue, watcher)
    return name


async def resume(watcher: Watcher, run_id: str | None = None) -> RunResult:
    """Go on with a run in this process: by default, the latest that is unfinished."""
    library = Library.open()
    name = run_id or next((row.name for row in library.runs(watcher.say) if row.status == "unfinished"), None)
    if name is None:
        raise BadInput("no run is unfinished. 'faultkeep list runs' shows them all.")
    async with _open_run(library, name, watcher) as found:
        if found:
            connection, record, queue = found
            _require_runnable(library, record)
            watcher.began(name, record.input.outline, connection.link(name))
            await _await_runs(connection, [name], queue, watcher)
    return library.result(name)


async def wait(run_id: str, watcher: Watcher) -> RunResult:
    """Wait for other processes to finish a run."""
    library = Library.open()
    async with _open_run(library, run_id, watcher) as found:
        if found:
            connection, record, queue = found
            watcher.began(run_id, record.input.outline, connection.link(run_id))
            await _warn_if_unserved(connection, run_id, queue, watcher)
            await _await_runs(connection, [run_id], None, watcher)
    return library.result(run_id)


async def cancel(run_id: str, watcher: Watcher) -> bool:
    """Stop a run, keeping the trials that it has. False if it had ended already."""
    library = Library.open()
    async with _open_run(library, run_id, watcher) as found:
        if found is None:
            return False
        connection, _, queue = found
        await Runs(connection).halt(run_id, "the run was cancelled")
        if queue.startswith(_OWN_QUEUE):
            # The command that was its only worker may be gone, and winding up takes one.
            await _await_runs(connection, [run_id], queue, watcher, waiting=_WAITING_TO_CANCEL)
        else:
            try:
                await asyncio.wait_for(_await_runs(connection, [run_id], None, watcher), 10)
            except TimeoutError:
                watcher.say(f"No worker has wound it up yet. The next one on the queue '{queue}' will.")
    return True


async def serve(watcher: Watcher) -> None:
    """Be a worker on the shared queue until cancelled, keeping the embedded server and its UI up."""
    library = Library.open()
    async with _connected(library, watcher) as connection:
        queue = library.home.shared_queue()
        Signer.of(library.home)
        watcher.say(f"Worker ready on the queue '{queue}', with Temporal at {connection.address}. Ctrl-C stops it.")
        if connection.ui:
            watcher.say(f"Temporal UI: {connection.ui}")
        await connection.supervise(work(connection, queue))


@asynccontextmanager
async def _connected(library: Library, watcher: Watcher, *, agents_settings: bool = False) -> AsyncIterator[Connection]:
    try:
        async with connect(library.home, library.archive, watcher.say, agents_settings=agents_settings) as connection:
            yield connection
    finally:
        await asyncio.to_thread(put_back_abandoned, library.home)


@asynccontextmanager
async def _open_run(
    library: Library, name: str, watcher: Watcher
) -> AsyncIterator[tuple[Connection, RunRecord, str] | None]:
    """A run with its server and queue; or None if it has ended, and is in the archive."""
    require_id(name, trial=False)
    stored = library.archive.run(name)
    await asyncio.to_thread(put_back_abandoned, library.home)
    if stored and stored.ended:
        yield None
        return
    agent = stored.input.submission.experiment["agent"] if stored else {}
    async with _connected(library, watcher, agents_settings=agent.get("temporal") not in (None, False)) as connection:
        runs = Runs(connection)
        if (record := await runs.refresh(name)) is None:
            if stored is None:
                raise library.not_found(name)
            raise BadInput(
                f"the Temporal server at {connection.address} does not have {name}, so it cannot go on. "
                f"'faultkeep show {name}' has the trials that finished, and 'faultkeep prune {name}' deletes it."
            )
        if queue := await runs.queue_of(name):
            yield connection, record, queue
        else:
            await runs.refresh(name)
            yield None


def new_id(library: Library, experiment: str, wanted: str | None = None) -> str:
    if wanted is not None:
        require_id(wanted, trial=False)
        if library.archive.has(wanted):
            raise id_taken(wanted)
        return wanted
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", experiment).strip("-_")[:60] or "run"
    while library.archive.has(name := f"{stem}-{secrets.token_hex(3)}"):
        continue
    return name


async def _start(connection: Connection, loaded: Loaded, name: str, queue: str, watcher: Watcher) -> None:
    outline = loaded.outline()
    if queue.startswith(_OWN_QUEUE) and len(outline.scripted) < len(loaded.experiment.all_models):
        known = {name for provider in providers().values() for name in provider.keys[:1]}
        names = (name for name, key in os.environ.items() if key and (name.endswith("_API_KEY") or name in known))
        outline = outline.replace(key_names=tuple(sorted(names)))
    if loaded.experiment.serial and loaded.experiment.concurrency > 1:
        watcher.say("Trials share a server or a database, so they run one at a time.")
    for world in shared_worlds(loaded.experiment, loaded.path.parent):
        if (path := fixed_path(world, loaded.path.parent)) and path.exists():
            kept = Backup(path.resolve(), connection.home).original
            watcher.say(f"{world.at} is replaced during each trial and then put back. Meanwhile it is kept in {kept}.")
        else:
            watcher.say(f"{world.at} is reset for each trial. No file or folder is there, so nothing is backed up.")
    signer = Signer.of(connection.home)
    submission = signer.sign(loaded.submission(name))
    if outline.search:
        outline = outline.replace(search=signer.sign_search(outline.search, submission))
    await Runs(connection).start(submission, outline, queue)
    watcher.began(name, outline, connection.link(name))


async def _await_runs(
    connection: Connection,
    names: Sequence[str],
    queue: str | None,
    watcher: Watcher,
    *,
    alone: bool = False,
    waiting: str = _WAITING_TO_RESUME,
) -> None:
    """Wait for runs to end, being a worker on `queue` if one is given. `waiting` is said if another command is."""
    runs = Runs(connection)

    async def finished() -> None:
        for name in names:
            await runs.finished(name)

    async def working(queue: str) -> None:
        lock = run_lock(connection.home, queue, lambda holder: watcher.say(waiting.format(holder)))
        async with lock if queue.startswith(_OWN_QUEUE) else nullcontext():
            await work(connection, queue, alone=alone)

    watching = [runs.watch(name, partial(watcher.advanced, name)) for name in names if watcher.wants_progress]
    await connection.supervise(finished(), *([working(queue)] if queue else []), *watching)


async def _warn_if_unserved(connection: Connection, name: str, queue: str, watcher: Watcher) -> None:
    if queue.startswith(_OWN_QUEUE):
        watcher.left_to_one_command(name)
    elif not await connection.has_worker(queue):
        watcher.say(f"No worker is on the queue '{queue}' yet. Start one with 'faultkeep up' or 'faultkeep worker'.")


def _require_runnable(library: Library, record: RunRecord) -> None:
    """Refuse to resume with changed files or missing variables, which would make every trial `unknown`."""
    VerifiedSubmission.of(record.input.submission, Signer.of(library.home)).require_same_files()
    require_variables(record, "resume")
    if record.input.submission.isolated:
        choose(Path(record.input.submission.folder))


def require_variables(record: RunRecord, command: str) -> None:
    needed = variables_used(record.input.submission.experiment).union(record.input.outline.key_names)
    if unset := sorted(needed - os.environ.keys()):
        raise BadInput(f"{record.id} was started with {', '.join(unset)} set. Export it, and {command} again.")


def select_runs(
    names: Sequence[str], older_than: float | None, keep: int | None, warn: Callable[[str], None]
) -> list[str]:
    """The named runs; or else those that have ended, are older than so many seconds, and are not among the newest."""
    library = Library.open()
    if bool(names) == (older_than is not None or keep is not None):
        raise BadInput("name the runs to delete, or give --older-than, --keep or both.")
    for name in names:
        require_id(name, trial=False)
        if name not in library.archive.runs():
            raise library.not_found(name)
    ended = [] if names else [row for row in library.runs(warn) if row.status != "unfinished"]
    old = [row.name for row in ended[keep:] if time.time() - row.started >= (older_than or 0)]
    return [*dict.fromkeys(names), *old]


async def delete_runs(names: Sequence[str], watcher: Watcher) -> None:
    """Delete runs from the store and from Temporal. One that is still going is refused."""
    library = Library.open()
    unfinished = {row.name for row in library.runs(lambda _: None) if row.status == "unfinished"}.intersection(names)
    trials = {name: library.archive.trial_ids(name) for name in names}
    if not unfinished:
        # Before the server starts: on a full disk it could not.
        _delete_stored(library, names)
    async with connect(library.home, library.archive, watcher.say) as connection:
        runs = Runs(connection)
        for name in sorted(unfinished):
            if await runs.history(name) and await runs.queue_of(name):
                raise BadInput(f"{name} has not ended. Stop it first, with 'faultkeep cancel {name}'.")
        _delete_stored(library, names)
        for name in names:
            for start in range(0, len(trials[name]), 10):
                await asyncio.gather(*map(runs.delete, trials[name][start : start + 10]))
            await runs.delete(name)


def _delete_stored(library: Library, names: Sequence[str]) -> None:
    for name in names:
        library.archive.delete(name)
    library.runs(lambda _: None)
