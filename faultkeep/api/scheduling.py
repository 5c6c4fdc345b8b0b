"""Running an experiment by cron."""

import re
import time
from collections.abc import Mapping
from pathlib import Path

from faultkeep.api.library import Library
from faultkeep.api.watcher import Watcher
from faultkeep.core.data import Json
from faultkeep.core.errors import BadInput
from faultkeep.core.text import suggestion
from faultkeep.evidence.files import digest
from faultkeep.evidence.index import Listing
from faultkeep.evidence.signatures import ActiveSchedules, Signer
from faultkeep.loader.load import load
from faultkeep.payloads.schedules import ScheduleInput, pin_of
from faultkeep.report.listings import LastRun, ScheduleEntry
from faultkeep.runtime.connection import connect
from faultkeep.runtime.schedules import Schedules, ScheduleStatus

# With a firing's time after it, it must still be fit for a run's id.
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,79}", re.ASCII)


async def create(
    path: Path,
    cron: str,
    watcher: Watcher,
    *,
    name: str | None = None,
    timezone: str = "UTC",
    overrides: Mapping[str, Json] | None = None,
    pin: bool = False,
) -> ScheduleEntry:
    """Schedule the experiment file at `path`. The shared queue's workers run it as it is at each firing.

    `cron` gives the times, in `timezone`. `name` defaults to the experiment's, and `overrides` replace its keys. With
    `pin`, a firing is refused once the file, or one that it names, has changed. `watcher` receives warnings.

    Returns the schedule. Raises BadInput for a bad file, cron or name, and Unavailable if the server fails.
    """
    loaded, library = load(path, overrides, here=False), Library.open()
    if name is None:
        name = re.sub(r"[^A-Za-z0-9_]+", "-", loaded.experiment.name).strip("-_")[:60] or "schedule"
    if not _NAME.fullmatch(name):
        raise BadInput(f"'{name}' cannot be the name of a schedule: use up to 80 letters, digits, '.', '_' and '-'.")
    schedule = ScheduleInput(
        name=name,
        experiment=loaded.experiment.name,
        # Not resolved: a link such as `current/` is meant to lead elsewhere after the next deployment.
        path=str(path.absolute()),
        overrides=dict(overrides or {}),
        pin=pin_of(loaded.submission("")) if pin else "",
        digests={str(file): digest(file) for file in (*loaded.files, path.absolute()) if pin},
        cron=cron,
        timezone=timezone,
        queue=library.home.shared_queue(),
        created=time.time(),
        isolated=True,
    )
    active = ActiveSchedules(library.archive.store)
    temporal = bool(loaded.experiment.agent.temporal)
    async with connect(library.home, library.archive, watcher.say, agents_settings=temporal) as connection:
        connection.announce(watcher.say)
        active.add(schedule := Signer.of(library.home).sign_schedule(schedule))
        try:
            created = await Schedules(connection).create(schedule)
        except BadInput:
            active.remove(schedule)
            raise
        if not await connection.has_worker(queue := schedule.queue):
            watcher.say(f"It runs only while a worker is on the queue '{queue}'. Start one with 'faultkeep up'.")
    return _entry(library, created, [])


async def schedules(watcher: Watcher) -> list[ScheduleEntry]:
    """Return every schedule with its latest run.

    `watcher` receives warnings. Raises Unavailable if the server fails.
    """
    library = Library.open()
    async with connect(library.home, library.archive, watcher.say) as connection:
        server = Schedules(connection)
        active = {schedule.name for schedule in ActiveSchedules(library.archive.store).all()}
        found = []
        for name in sorted(active.union(await server.names())):
            if status := await server.find(name):
                found.append(status)
            elif name in active:
                watcher.say(f"{name} is not on this server. If it is gone for good: faultkeep schedule delete {name}")
        for queue in sorted({status.input.queue for status in found}):
            if not await connection.has_worker(queue):
                watcher.say(f"No worker is on the queue '{queue}', so nothing runs. Start one with 'faultkeep up'.")
    runs = library.runs(watcher.say)
    return [_entry(library, status, runs) for status in found]


async def delete(name: str, watcher: Watcher) -> None:
    """Delete the schedule called `name`. Its runs are kept, and one that has started goes on.

    `watcher` receives messages. Raises BadInput if there is no such schedule, and Unavailable if the server fails.
    """
    library = Library.open()
    active = ActiveSchedules(library.archive.store)
    async with connect(library.home, library.archive, watcher.say) as connection:
        server, stored = Schedules(connection), active.all()
        if await server.find(name):
            await server.delete(name)
        elif name not in (names := [schedule.name for schedule in stored]):
            raise BadInput(f"there is no schedule '{name}'. {suggestion(name, names)}")
    for schedule in stored:
        if schedule.name == name:
            active.remove(schedule)


def _entry(library: Library, status: ScheduleStatus, runs: list[Listing]) -> ScheduleEntry:
    schedule, last = status.input, None
    if row := next((row for row in runs if schedule.made(row.name)), None):
        record = library.record(row.name)
        reason = record.conclusion.ruling.reason if record.conclusion else record.abort_reason
        last = LastRun(run=row.name, status=row.status, verdict=row.verdict, reason=reason)
    return ScheduleEntry(
        **schedule.model_dump(include={"name", "experiment", "path", "cron", "timezone", "queue"}),
        pinned=bool(schedule.pin),
        paused=status.paused,
        next=status.next,
        fired=status.fired,
        skipped=status.skipped,
        missed=status.missed,
        last=last,
    )
