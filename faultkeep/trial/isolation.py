"""Opening the isolation of an epoch."""

import asyncio
import os
import socket
from contextlib import AsyncExitStack
from pathlib import Path

from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.evidence.home import Home
from faultkeep.experiment.spec import Experiment
from faultkeep.gateway.client import local_port
from faultkeep.isolation.base import Isolation, Layout
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.mechanisms import choose
from faultkeep.worlds.places import project_folder, shared_paths


async def isolate(
    stack: AsyncExitStack, experiment: Experiment, environment: Environment, scratch: Path, private: Path
) -> Isolation:
    """The epoch's isolation, open for as long as `stack` lasts, with the gateway in reach. Raises Unavailable."""
    if experiment.isolation is None:
        return Isolation()
    folder, project = environment.folder.resolve(), project_folder(experiment, environment.folder)
    writable = [folder / Path(environment.fill(path)).expanduser() for path in experiment.isolation.writable]
    for path in (path for path in writable if not path.exists() or not path.resolve().name):
        raise Unavailable(f"'writable' under 'isolation' needs a file or folder that exists, other than /: {path}")
    writable += shared_paths(experiment, folder)
    store = Path(os.environ.get("FAULTKEEP_STORE") or Home.find().path).expanduser()
    hidden = (Home.find().path.resolve(), store.resolve(), folder / ".faultkeep")
    try:
        isolation = (await asyncio.to_thread(choose, project))()
    except BadInput as error:
        raise Unavailable(f"on {socket.gethostname()}, {error}") from error
    await isolation.open(stack, Layout(project, scratch, private, tuple(path.resolve() for path in writable), hidden))
    addresses = [environment.fill(world.at or "") for world in experiment.all_worlds.values()]
    for port in {*map(local_port, (environment.values["gateway"], *addresses))} - {0}:
        isolation.allow(port)
    return isolation
