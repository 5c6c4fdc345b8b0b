"""Opening the isolation of an epoch."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from urllib.parse import urlsplit

from faultkeep.evidence.home import Home
from faultkeep.experiment.spec import Experiment
from faultkeep.isolation.base import Isolation, Layout
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.mechanisms import MECHANISMS, choose


async def isolate(
    stack: AsyncExitStack, experiment: Experiment, environment: Environment, scratch: Path, private: Path
) -> Isolation:
    """The epoch's isolation, open for as long as `stack` lasts, with the gateway allowed. Raises Unavailable."""
    if experiment.isolation is None or not MECHANISMS:
        return Isolation()
    project = environment.folder.resolve()
    writable = [project / Path(environment.fill(path)).expanduser() for path in experiment.isolation.writable]
    hidden = (Home.find().path.resolve(), project / ".faultkeep")
    isolation = (await asyncio.to_thread(choose))()
    await isolation.open(stack, Layout(project, scratch, private, tuple(path.resolve() for path in writable), hidden))
    isolation.allow(urlsplit(environment.values["gateway"]).port or 0)
    return isolation
