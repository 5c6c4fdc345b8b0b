"""Noticing that an agent is a service: its processes listen at a port, and do nothing else."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from faultkeep.instrument.launcher import TRACE
from faultkeep.isolation.routes import listeners

_INTERVAL, _IDLE_LOOKS, _IDLE_SHARE = 0.5, 3, 0.1


async def idle_listener(session: str, until: Callable[[], bool]) -> int:
    """The port at which the traced agent of this `session` has listened idly for a while; or 0, once `until` holds."""
    idle, before = 0, 0.0
    while not until():
        ports, used, running = await asyncio.to_thread(_look, session)
        idle = idle + 1 if ports and not running and used - before < _IDLE_SHARE * _INTERVAL else 0
        if idle == _IDLE_LOOKS and not until():
            return min(ports)
        before = used
        await asyncio.sleep(_INTERVAL)
    return 0


def _look(session: str) -> tuple[set[int], float, bool]:
    """The processes' listening ports, their processor time, and whether one is running or waiting to."""
    ports, used, running = set[int](), 0.0, False
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):
            if TRACE in (own := process.environ()) and own.get("FAULTKEEP_SESSION") == session:
                used += sum(process.cpu_times()[:2])
                running |= process.status() in {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP}
                ports |= _ports(process)
    return ports, used, running


def _ports(process: psutil.Process) -> set[int]:
    if sys.platform != "linux":
        return {one.laddr.port for one in process.net_connections("tcp") if one.status == psutil.CONN_LISTEN}
    # psutil would look in our own network namespace.
    own = {os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()}
    listening = listeners("tcp", process.pid)
    return {port for port, inodes in listening.items() if any(f"socket:[{inode}]" in own for inode in inodes)}
