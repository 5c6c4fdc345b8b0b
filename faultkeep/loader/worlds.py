"""Checking, before anything runs, that an experiment's worlds can be restored."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path

from pydantic import ValidationError

from faultkeep.core.data import JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.placeholders import fill, names_in
from faultkeep.core.settings import FieldError, Place
from faultkeep.core.text import suggestion
from faultkeep.evidence.files import Ignored, fingerprint
from faultkeep.evidence.home import Home
from faultkeep.experiment.worlds import KINDS, World
from faultkeep.isolation.processes import installed_as_tool
from faultkeep.loader.document import missing
from faultkeep.loader.templates import blocks, templates
from faultkeep.worlds.backup import path_of
from faultkeep.worlds.custom.entry import GROUP
from faultkeep.worlds.kinds import require_psycopg
from faultkeep.worlds.sqlite.seed import create_database
from faultkeep.worlds.sqlite.tables import syntax_error

_SET_LATER = {"scratch", "worlds", "setup", "servers", "models", "model_url"}


def query_errors(place: Place, check: JsonObject, data: JsonObject) -> Iterator[FieldError]:
    """What is wrong with the SQL of one check of the experiment `data`."""
    world = _world(block := _judged(check, data))
    for key in ("sql", "no_rows"):
        if world and not world.takes_sql and check.get(key):
            yield (*place, key), f"a {world.kind} world takes no SQL. Use python or command, or name another 'world'."
        elif "postgres" not in block and (flaw := syntax_error(check.get(key))):
            yield (*place, key), flaw


def seed_judged(check: JsonObject, data: JsonObject, folder: Path) -> Path | None:
    """The seed of the directory that a check is about, if it is about one."""
    world = _world(_judged(check, data))
    return folder / world.directory if world and world.directory else None


def _judged(check: JsonObject, data: JsonObject) -> JsonObject:
    worlds = {where[1] if where[1:] else "default": block for where, block in blocks(data, "world", "worlds")}
    return worlds.get(str(check.get("world") or next(iter(worlds), "")), {})


def world_errors(
    place: Place, block: JsonObject, data: JsonObject, folder: Path, files: set[Path], *, here: bool
) -> Iterator[FieldError]:
    """What is wrong with one world of the experiment `data`. The files that decide its content go into `files`."""
    if (world := _world(block)) is None:
        return
    if world.sqlite is not None:
        found = _sqlite(world.sqlite, world.at, folder, files)
    elif world.directory is not None:
        found = _directory(world, folder / world.directory, data, files)
    elif world.postgres is not None:
        found = _postgres(world.postgres, allow_remote=bool(data.get("allow_remote")), here=here)
    else:
        found = _own_code(world, folder, files, here=here)
    yield from (((*place, *below), text) for below, text in (*found, *_too_early(block, world)))


def _world(block: JsonObject) -> World | None:
    """A block's world; or only its kind, if another key has a mistake that the model will report."""
    for keys in (World.known_keys(), KINDS):
        with suppress(ValidationError):
            return World.model_validate({key: block[key] for key in keys if key in block})
    return None


def _too_early(block: JsonObject, world: World) -> Iterator[FieldError]:
    for place, text in templates({"world": block}):
        for name in names_in(text):
            if name.partition(".")[0] in _SET_LATER or (name == "world" and world.postgres):
                yield place[1:], f"${{{name}}} has no value yet when a world is restored."


def _sqlite(name: str, in_place: str | None, folder: Path, files: set[Path]) -> Iterator[FieldError]:
    if not os.path.isfile(seed := folder / name):
        yield ("sqlite",), f"there is no file '{name}'. {missing(seed)}"
        return
    files.add(seed)
    if in_place is not None:
        at = folder / in_place
        if at.exists() and at.samefile(seed):
            yield ("at",), "this is the seed itself, and every trial would overwrite it. Name another file."
        elif not at.parent.is_dir():
            yield ("at",), missing(at)
        elif at.is_dir():
            yield ("at",), "this is a folder. Name the database's file."
    with tempfile.TemporaryDirectory(prefix="faultkeep-") as scratch:
        try:
            create_database(seed, Path(scratch, "world.db"))
        except Unavailable as error:
            yield ("sqlite",), f"{error}."


def _directory(world: World, seed: Path, data: JsonObject, files: set[Path]) -> Iterator[FieldError]:
    if not os.path.isdir(seed):
        yield ("directory",), f"there is no folder '{world.directory}'. {missing(seed)}"
        return
    if seed.resolve().is_relative_to(Home.find().path.resolve()):
        yield ("directory",), "this is in FAULTKEEP_HOME, which holds keys and is never copied. Name another folder."
        return
    try:
        ignored = Ignored(seed, world.ignore)
        fingerprint(seed)
    except ValueError as error:
        yield ("ignore",), f"{error}. Write it as in a .gitignore file."
        return
    except OSError as error:
        yield ("directory",), f"{error.filename} cannot be read: {error.strerror}."
        return
    files.add(seed)
    own = {place[-1] for place, block in blocks(data, "", "worlds") if block.get("directory") == world.directory}
    for _, check in blocks(data, "", "checks"):
        path = check["where"].get("path") if isinstance(check.get("where"), dict) else None
        if isinstance(path, str) and path and check.get("world") in (None, "default", *own) and ignored(path):
            yield (), f"a check looks for '{path}', whose changes are ignored. To see them, add '!{path}' to 'ignore'."


def _postgres(dsn: str, *, allow_remote: bool, here: bool) -> Iterator[FieldError]:
    # Elsewhere, or with a value that is not known yet, it is the worker that refuses.
    if not here or not all(name.startswith("env.") and name[4:] in os.environ for name in names_in(dsn)):
        return
    try:
        require_psycopg()
        from faultkeep.worlds.postgres.server import PostgresServer

        PostgresServer(fill(dsn, lambda name: os.environ[name[4:]]), allow_remote=allow_remote).require_template()
    except Unavailable as error:
        yield ("postgres",), f"{error}{'' if str(error).endswith(('.', '?')) else '.'}"


def _own_code(world: World, folder: Path, files: set[Path], *, here: bool) -> Iterator[FieldError]:
    """Its programs are looked for as an agent's are."""
    from faultkeep.loader.preflight import Preflight

    at = path_of(world, folder)
    if at and any(path.resolve().is_relative_to(at.resolve()) for path in (folder, Home.find().path)):
        yield (
            ("at",),
            "this holds the experiment or FAULTKEEP_HOME, which a trial must not reset. Name a subfolder.",
        )
    given = world.model_dump(mode="json", include={"python", "interpreter", "env"}, exclude_defaults=True)
    commands = world.command.model_dump(mode="json", exclude_none=True) if world.command else {}
    for name, block in {name: {**given, "command": words} for name, words in commands.items()}.items() or [("", given)]:
        preflight = Preflight({"agent": block}, folder, here=here)
        files |= preflight.files
        yield from (((*place[1:], *filter(None, [name])), text) for place, text in preflight.mistakes)
    if world.python and ":" not in world.python and here and "interpreter" not in given and not installed_as_tool():
        installed = entry_points(group=GROUP).names
        if world.python not in installed and "PYTHONPATH" not in world.env:
            hint = suggestion(world.python, installed)
            yield ("python",), f"no installed world is called '{world.python}'. {hint} For your own, write module:name."
