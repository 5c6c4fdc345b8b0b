"""The real paths that an experiment's worlds have to do with. `folder` is the experiment's."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.evidence.redaction import Masks
from faultkeep.experiment.spec import Experiment
from faultkeep.experiment.worlds import World
from faultkeep.isolation.environment import Environment

# The endings of the files that SQLite keeps beside a database.
SIDECARS = ("-wal", "-shm", "-journal")


def project_folder(experiment: Experiment, folder: Path) -> Path:
    """What trials get a view of: `folder`, or the seed of a directory world that holds it."""
    seeds = [(folder / world.seed_folder).resolve() for world in experiment.all_worlds.values() if world.seed_folder]
    return min(filter(folder.resolve().is_relative_to, (folder.resolve(), *seeds)))


def fixed_path(world: World, folder: Path) -> Path | None:
    """The path that the `world`'s `at` names, with a final symlink not followed. None for an address."""
    if not (world.at and world.at_is_path):
        return None
    path = folder / world.at
    return path.parent.resolve() / path.name if path.is_symlink() else path.resolve()


def private_place(experiment: Experiment, world: World, folder: Path) -> Path | None:
    """The `world`'s `at`, if each trial can have its own there. It then needs no backup, and no lock."""
    path = fixed_path(world, folder)
    if path is None or not experiment.can_isolate(world) or not path.is_relative_to(project_folder(experiment, folder)):
        return None
    return None if overlaps(path, writable_paths(experiment, folder)) else path


def shared_worlds(experiment: Experiment, folder: Path) -> list[World]:
    """The worlds that are restored over what is really at their `at`."""
    return [one for one in experiment.all_worlds.values() if one.at and not private_place(experiment, one, folder)]


def shared_paths(experiment: Experiment, folder: Path) -> list[Path]:
    """What must be writable for the `shared_worlds`. A file needs its folder for a journal, but never the project.

    Without its folder, a database takes along the log that a running service has open.
    Only what exists can be made writable, so a missing database is created empty. Call this after `backup.reserve`.
    """
    found = []
    for world in shared_worlds(experiment, folder):
        if path := fixed_path(world, folder):
            alone = (path := path.resolve()).is_dir() or folder.resolve().is_relative_to(path.parent)
            if alone and world.linkable and not path.exists():
                with suppress(OSError):
                    path.touch()
            found += [path, Path(f"{path}-wal"), Path(f"{path}-shm")] if alone else [path.parent]
    return [path for path in found if path.exists()]


def writable_paths(experiment: Experiment, folder: Path) -> list[Path]:
    """The real paths that the experiment lets trials change."""
    found = []
    for path in experiment.isolation.writable if experiment.isolation else ():
        # The trial reports a placeholder that has no value.
        with suppress(Unavailable):
            found.append((folder / Path(Environment(folder, Masks(), {}).fill(path)).expanduser()).resolve())
    return found


def overlaps(path: Path, others: Iterable[Path]) -> bool:
    """Whether `path` holds one of the `others`, or lies in one."""
    return any(path.is_relative_to(other) or other.is_relative_to(path) for other in others)
