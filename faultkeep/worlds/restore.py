"""Bringing up the worlds of one epoch."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from hashlib import sha256
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.evidence.files import locked
from faultkeep.evidence.home import Home
from faultkeep.experiment.spec import Experiment
from faultkeep.isolation.environment import Environment
from faultkeep.worlds.backup import Backup, path_of
from faultkeep.worlds.base import Busy
from faultkeep.worlds.group import Worlds

_TOUCH_INTERVAL = 0.1


async def reserve(stack: AsyncExitStack, experiment: Experiment, folder: Path) -> None:
    """Wait for each world's `at`, which other trials may be using, and back it up. `stack` puts it back."""
    worlds = sorted((w for w in experiment.all_worlds.values() if w.at), key=lambda w: (folder / str(w.at)).resolve())
    for address in sorted({str(world.at) for world in worlds if not path_of(world, folder)}):
        name = sha256(address.encode()).hexdigest()[:16]
        await stack.enter_async_context(locked(Path(tempfile.gettempdir(), f"faultkeep-{name}.lock")))
    held = set[Path]()
    for path in filter(None, (path_of(world, folder) for world in worlds)):
        # A symlink comes before its target, since a killed trial may have left it changed.
        for follow in (Path, Path.resolve):
            if (own := follow(path)) not in held:
                held.add(own)
                await _back_up(stack, Backup(own, Home.find()))


async def _back_up(stack: AsyncExitStack, backup: Backup) -> None:
    while not backup.lock():
        await asyncio.sleep(0.02)
    saving = asyncio.create_task(asyncio.to_thread(backup.save))

    async def release() -> None:
        await asyncio.wait([saving])
        await asyncio.to_thread(backup.release)

    async def keep_touching() -> None:
        while True:
            backup.touch()
            await asyncio.sleep(_TOUCH_INTERVAL)

    stack.push_async_callback(lambda: asyncio.shield(release()))
    await asyncio.shield(saving)
    stack.callback(asyncio.create_task(keep_touching()).cancel)


async def restore(stack: AsyncExitStack, experiment: Experiment, environment: Environment, scratch: Path) -> Worlds:
    """Fresh worlds, which `stack` takes down again. Their places must have been reserved."""
    settings, allow_remote = experiment.all_worlds, experiment.allow_remote
    making = asyncio.create_task(
        asyncio.to_thread(Worlds.restore, settings, environment, scratch, allow_remote=allow_remote)
    )
    # A thread cannot be cancelled, and what it makes must be taken down all the same.
    stack.push_async_callback(_close, making)
    try:
        return await asyncio.shield(making)
    except Busy as error:
        raise Unavailable(f"the world cannot be restored: {error}") from error


async def _close(making: asyncio.Task[Worlds]) -> None:
    await asyncio.wait([making])
    if not making.cancelled() and not making.exception():
        await asyncio.to_thread(making.result().close)
