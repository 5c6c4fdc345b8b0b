"""Making a world of each kind."""

import re
from importlib.util import find_spec
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.evidence.redaction import SHORTEST_SECRET
from faultkeep.experiment.worlds import World
from faultkeep.isolation.environment import Environment
from faultkeep.worlds.base import LiveWorld
from faultkeep.worlds.custom.command import CommandDriver
from faultkeep.worlds.custom.python import PythonDriver
from faultkeep.worlds.custom.world import CustomWorld
from faultkeep.worlds.directory.world import DirectoryWorld
from faultkeep.worlds.sqlite.world import SqliteWorld


def require_psycopg() -> None:
    if find_spec("psycopg") is None:
        raise Unavailable("a postgres world needs psycopg. Install it with: pip install 'faultkeep[postgres]'")


def make(name: str, world: World, environment: Environment, folder: Path, *, allow_remote: bool) -> LiveWorld:
    """A fresh world that keeps its files in `folder`. What is particular to this copy of it is masked."""
    root, masks = environment.folder, environment.masks
    if world.sqlite is not None:
        return SqliteWorld.restore(root / world.sqlite, folder, root / world.at if world.at else None)
    if world.directory is not None:
        return DirectoryWorld.restore(root / world.directory, folder, world.ignore)
    if world.postgres is not None:
        require_psycopg()
        from faultkeep.worlds.postgres.server import PostgresServer
        from faultkeep.worlds.postgres.world import PostgresWorld

        server = PostgresServer(dsn := environment.fill(world.postgres), allow_remote=allow_remote)
        # A short password may be an ordinary word, so it is masked only where it stands in a URL.
        if len(server.password) > SHORTEST_SECRET:
            masks.add(f"password.{name}", server.password)
        elif login := re.search(r"://[^@/]*:[^@/]+@", dsn):
            masks.add(f"password.{name}", login[0])
        database = PostgresWorld.restore(server)
        masks.add(f"worlds.{name}", database.name)
        return database
    driver = CommandDriver if world.command else PythonDriver
    custom = CustomWorld(lambda own: driver(world, environment, own), folder, shared=world.shared)
    masks.add_url(f"password.{name}", custom.location)
    if not world.shared and not custom.location.startswith(str(folder)):
        masks.add(f"worlds.{name}", custom.location)
    return custom
