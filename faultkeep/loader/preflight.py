"""Checking, before anything runs, that the files, programs and worlds of an experiment are usable."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import ValidationError

from faultkeep.agents.coding import CLIENTS
from faultkeep.core.data import Json, JsonObject
from faultkeep.core.placeholders import fill, names_in
from faultkeep.core.settings import FieldError, Place
from faultkeep.evidence.files import missing_hint
from faultkeep.gateway.client import is_local
from faultkeep.isolation.processes import find_program
from faultkeep.isolation.programs import FileChecker, command_words
from faultkeep.isolation.sandbox import sandbox_error
from faultkeep.loader.templates import blocks, templates
from faultkeep.worlds import kinds, parse_world
from faultkeep.worlds.base import WorldKind
from faultkeep.worlds.directory.placement import ambiguous_argument, seed_argument, working_folder

_SET_AFTER_RESTORE = {"scratch", "worlds", "setup", "servers", "models", "model_url"}


class Preflight:
    """Finds `errors` in the plain `data` of the experiment in `folder`, so that they are reported with all others.

    Programs and servers are looked for only if the trials run `here`.
    """

    def __init__(self, data: JsonObject, folder: Path, *, here: bool) -> None:
        self._data, self.checker = data, FileChecker(folder, here, bool(data.get("allow_remote")))
        self._worlds: dict[str, WorldKind | None] = {}
        self.errors = list(self.checker.command(("setup",), data.get("setup"), folder, None))
        for one, many in (("agent", "servers"), ("", "hosts"), ("paraphraser", ""), ("judge", "")):
            for place, block in blocks(data, one, many):
                self.errors += self.checker.program(place, block)
        for place, block in blocks(data, "agent", ""):
            self.errors += self._agent(place, block)
        for place, block in blocks(data, "isolation", ""):
            self.errors += self._paths((*place, "writable"), block.get("writable", []))
        for place, block in blocks(data, "world", "worlds"):
            name = str(place[1]) if place[1:] else "default"
            self._worlds[name] = world = _partial_world(block)
            if world:
                self.errors += (((*place, *key), text) for key, text in self._world(name, world, block))
        for place, block in blocks(data, "", "checks"):
            self.errors += self._check(place, block)
        for place, block in blocks(data, "", "faults"):
            self.errors += self.checker.command((*place, "command"), block.get("command"), folder, None)
        for place, block in blocks(data, "", "servers"):
            self.errors += self._remote(place, block)

    def _paths(self, place: Place, paths: Json) -> Iterator[FieldError]:
        for path in map(str, paths if isinstance(paths, list) else [paths]):
            full = self.checker.folder / os.path.expanduser(path)
            if self.checker.here and "${" not in path and not os.path.exists(full):
                yield place, f"there is no '{path}'. {missing_hint(full)}"

    def _agent(self, place: Place, agent: JsonObject) -> Iterator[FieldError]:
        folder, here = self.checker.folder, self.checker.here
        if isinstance(service := agent.get("http"), dict):
            yield from self._remote((*place, "http"), service)
        if isinstance(temporal := agent.get("temporal"), dict) and "${" not in (cwd := str(agent.get("cwd", "."))):
            yield from self.checker.command((*place, "temporal", "worker"), temporal.get("worker"), folder / cwd, None)
        if here and agent.get("sandbox") and (why := sandbox_error()):
            yield (*place, "sandbox"), f"{why}."
        yield from self._paths((*place, "readable"), agent.get("readable", []))
        if (client := CLIENTS.get(name := str(agent.get("coding_agent")))) is None:
            return
        search = agent["env"].get("PATH") if isinstance(agent.get("env"), dict) else None
        searchable = here and "${" not in str(search)
        if searchable and not find_program(client.program, folder, str(search) if search else None):
            yield (*place, "coding_agent"), client.missing
        models = [model for _, model in blocks(self._data, "model", "models")]
        if not models:
            advice = "Add 'model', with an upstream or a script."
            yield place, f"{name} reaches its model only through the gateway. {advice}"
        elif "upstream" in models[0] and not agent.get("model") and not client.has_default_model:
            yield place, f"{name} has no default model for a provider of your own. Under 'agent', add model: NAME."

    def _world(self, name: str, world: WorldKind, block: JsonObject) -> Iterator[FieldError]:
        checks = [one for _, one in blocks(self._data, "", "checks") if one.get("world") in (None, "default", name)]
        yield from world.preflight(self.checker, checks)
        for place, text in templates({"world": block}):
            for used in names_in(text):
                if used.partition(".")[0] in _SET_AFTER_RESTORE or (used == "world" and not world.fills_location):
                    yield place[1:], f"${{{used}}} has no value yet when a world is restored."

    def _check(self, place: Place, check: JsonObject) -> Iterator[FieldError]:
        world = self._worlds.get(str(check.get("world") or next(iter(self._worlds), "")))
        folder, words, at = self.checker.folder, command_words(check.get("command")), (*place, "command")
        if not (world and world.seed_folder and words and (seed := folder / world.seed_folder).is_dir()):
            yield from self.checker.program(place, check)
        elif word := seed_argument(seed, folder, words):
            yield at, f"'{word}' is the seed, which no agent changes. The trial's copy is ${{world}}."
        elif word := ambiguous_argument(seed, folder, words):
            choice = f"Write ${{world}}/{word} or ${{folder}}/{word}."
            yield at, f"both the world and the experiment's folder have '{word}'. {choice}"
        elif (inside := working_folder(seed, folder, words)) is None:
            yield from self.checker.program(place, check)
        else:
            # Writing its script may be the agent's task.
            yield from self.checker.command(at, words, seed / inside, None, must_exist=False)
        for key in ("sql", "no_rows"):
            if world and check.get(key) and (error := world.query_error(check[key])):
                yield (*place, key), error

    def _remote(self, place: Place, block: JsonObject) -> Iterator[FieldError]:
        if not isinstance(url := block.get("url"), str) or self.checker.allow_remote:
            return
        with suppress(ValueError):
            host = urlsplit(fill(url, lambda name: os.environ.get(name.removeprefix("env."), "1"))).hostname
            if host and host != "1" and not is_local(host):
                yield (*place, "url"), remote_refusal(host)


def _partial_world(block: JsonObject) -> WorldKind | None:
    """The world of `block`. If some key has an error, which validation reports, then with fewer of its keys."""
    for keys in ({key for kind in kinds().values() for key in kind.known_keys()}, kinds()):
        with suppress(ValidationError):
            return parse_world({key: block[key] for key in keys if key in block})
    return None


def remote_refusal(host: str) -> str:
    """The error for a `host` on another machine, without `allow_remote`."""
    return (
        f"{host} is not on this machine, and faults duplicate and corrupt writes. "
        "If it is a test server, say allow_remote: true."
    )
