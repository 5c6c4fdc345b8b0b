"""One command at a time works on a run that has a queue of its own, so that all its agents get one environment."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import psutil

from faultkeep.evidence.files import try_lock
from faultkeep.evidence.home import Home


@asynccontextmanager
async def run_lock(home: Home, queue: str, say: Callable[[str], None]) -> AsyncIterator[None]:
    """Wait until the command that holds `queue`, if one does, has ended or is suspended."""
    path = home.path / "commands" / queue
    path.parent.mkdir(exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        told = False
        while not (held := try_lock(file)):
            file.seek(0)
            if (holder := file.read().decode()) and _is_suspended(int(holder)):
                break
            if holder and not told:
                say(f"Process {holder} is still working on this run. Waiting for it; if it ends, this one goes on.")
                told = True
            await asyncio.sleep(0.1)
        if held:
            file.truncate(0)
            file.write(str(os.getpid()).encode())
        try:
            yield
        finally:
            if held:
                path.unlink(missing_ok=True)


def _is_suspended(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    except psutil.Error:
        return False
