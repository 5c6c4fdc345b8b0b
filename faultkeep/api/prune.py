"""Deleting runs."""

import asyncio
import time
from collections.abc import Sequence

from faultkeep.api.library import Library
from faultkeep.api.watcher import Watcher
from faultkeep.core.errors import BadInput
from faultkeep.evidence.archive import require_id
from faultkeep.runtime.connection import connect
from faultkeep.runtime.runs import Runs


def choose(names: Sequence[str], older_than: float | None, keep: int | None, watcher: Watcher) -> list[str]:
    """The named runs; or else those that have ended, are older than so many seconds, and are not among the newest."""
    library = Library.open()
    if bool(names) == (older_than is not None or keep is not None):
        raise BadInput("name the runs to delete, or give --older-than, --keep or both.")
    for name in names:
        require_id(name, trial=False)
        if name not in library.archive.runs():
            raise library.not_found(name)
    ended = [] if names else [row for row in library.runs(watcher.say) if row.status != "unfinished"]
    return [
        *dict.fromkeys(names),
        *(row.name for row in ended[keep:] if time.time() - row.started >= (older_than or 0)),
    ]


async def delete(names: Sequence[str], watcher: Watcher) -> None:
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
