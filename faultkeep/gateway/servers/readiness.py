"""Waiting for a tool server to come up."""

import asyncio
from collections.abc import Awaitable, Callable

from faultkeep.core.errors import Unavailable
from faultkeep.isolation.processes import Process

PATIENCE = 60


async def until_ready(name: str, process: Process, ready: Callable[[], Awaitable[bool]]) -> None:
    try:
        async with asyncio.timeout(PATIENCE):
            while process.running:
                if await ready():
                    return
                await asyncio.sleep(0.01)
    except TimeoutError:
        raise Unavailable(f"the tool server '{name}' was not ready after {PATIENCE}s") from None
    raise await gone(name, process)


async def gone(name: str, process: Process) -> Unavailable:
    return Unavailable(f"the tool server '{name}' {(await process.stop()).summary}")
