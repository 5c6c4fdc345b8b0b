"""Checking, before anything runs, that the files and programs of an experiment are there."""

import importlib.util
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.placeholders import fill
from faultkeep.core.settings import FieldError, Place
from faultkeep.gateway.client import is_local
from faultkeep.isolation.placement import in_both, place_in, seed_named
from faultkeep.isolation.processes import find_program, installed_as_tool
from faultkeep.loader.agents import agent_errors
from faultkeep.loader.document import missing
from faultkeep.loader.functions import missing_function
from faultkeep.loader.templates import blocks
from faultkeep.loader.worlds import query_errors, seed_judged, world_errors

_SOURCES = {".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar", ".php", ".pl"}
_RUNS_A_FILE = {"python", "node", "sh", "bash", "ruby", "perl", "php", "bun", "deno", "${python}"}


class Preflight:
    """Works on the file's plain data, so that these mistakes are reported together with any others.

    `files` are those whose content decides what a trial does. Programs can be looked for only if the
    trials run `here`.
    """

    def __init__(self, data: JsonObject, folder: Path, *, here: bool) -> None:
        self._data, self._folder, self._here = data, folder, here
        self.files: set[Path] = set()
        self.mistakes: list[FieldError] = [*self._command(("setup",), data.get("setup"), folder, None)]
        for one, many in (("agent", "servers"), ("paraphraser", ""), ("judge", "")):
            for place, block in blocks(data, one, many):
                self.mistakes += self._program(place, block)
        for place, block in blocks(data, "agent", ""):
            self.mistakes += agent_errors(place, block, data, folder, here=here)
        for place, block in blocks(data, "", "checks"):
            self.mistakes += [*self._check(place, block), *query_errors(place, block, data)]
        for place, block in blocks(data, "world", "worlds"):
            self.mistakes += world_errors(place, block, data, folder, self.files, here=here)
        for place, block in blocks(data, "", "servers"):
            self.mistakes += self._remote(place, block)

    def _check(self, place: Place, check: JsonObject) -> Iterator[FieldError]:
        seed, words = seed_judged(check, self._data, self._folder), _words(check.get("command"))
        if seed is None or not words or not seed.is_dir():
            yield from self._program(place, check)
        elif word := seed_named(seed, self._folder, words):
            yield (*place, "command"), f"'{word}' is the seed, which no agent changes. The trial's copy is ${{world}}."
        elif word := in_both(seed, self._folder, words):
            choice = f"Write ${{world}}/{word} or ${{folder}}/{word}."
            yield (*place, "command"), f"both the world and the experiment's folder have '{word}'. {choice}"
        elif (inside := place_in(seed, self._folder, words)) is None:
            yield from self._program(place, check)
        else:
            # Writing its script may be the agent's task.
            yield from self._command((*place, "command"), words, seed / inside, None, written=False)

    def _program(self, place: Place, block: JsonObject) -> Iterator[FieldError]:
        if "${" in (cwd := str(block.get("cwd", "."))):
            return
        if not (folder := self._folder / cwd).is_dir():
            yield (*place, "cwd"), f"there is no folder '{cwd}'. {missing(folder)}"
            return
        env = block["env"] if isinstance(block.get("env"), dict) else {}
        yield from self._command((*place, "command"), block.get("command"), folder, env.get("PATH"))
        if isinstance(service := block.get("http"), dict):
            yield from self._command((*place, "http", "start"), service.get("start"), folder, env.get("PATH"))
            yield from self._remote((*place, "http"), service)
        if isinstance(interpreter := block.get("interpreter"), str):
            yield from self._command((*place, "interpreter"), [interpreter], folder, env.get("PATH"))
        if isinstance(target := block.get("python"), str) and ":" in target:
            elsewhere = "interpreter" in block or "PYTHONPATH" in env or not self._here or installed_as_tool()
            yield from self._function((*place, "python"), target, folder, elsewhere=elsewhere)

    def _command(
        self, place: Place, command: Json, folder: Path, path: Json, *, written: bool = True
    ) -> Iterator[FieldError]:
        if not (words := _words(command)):
            return
        program, *arguments = words
        searchable = self._here and "${" not in program + str(path)
        if searchable and not find_program(program, folder, str(path) if path else None):
            yield place, _no_program(program, folder)
        script = next((word for word in arguments if word not in {"-u", "-B", "-I", "-S", "-O"}), "")
        runs_it = Path(program).name.rstrip("0123456789.") in _RUNS_A_FILE and "${" not in script
        if written and runs_it and Path(script).suffix in _SOURCES and not os.path.exists(folder / script):
            yield place, f"there is no file '{script}'. {missing(folder / script)}"
        if operator := next((word for word in arguments if word in {"|", "&&", "||", ">", ">>", "2>&1"}), None):
            yield place, f"no shell is used, so '{operator}' would be a plain argument. Write [sh, -c, '...']."
        own = [word for word in words if Path(word).suffix in _SOURCES or (word is program and word.startswith("."))]
        self.files |= {folder / word for word in own if os.path.isfile(folder / word)}

    def _function(self, place: Place, target: str, folder: Path, *, elsewhere: bool) -> Iterator[FieldError]:
        module, _, name = target.rpartition(":")
        stem = module.removesuffix(".py") if module.endswith(".py") else module.replace(".", os.sep)
        source = next((path for path in (folder / f"{stem}.py", folder / stem / "__init__.py") if path.is_file()), None)
        if source:
            self.files.add(source)
            if flaw := missing_function(source, name):
                yield place, flaw
        elif module.endswith(".py") or not (elsewhere or _installed(module.partition(".")[0])):
            yield place, f"there is no module '{module}'. {missing(folder / f'{stem}.py')}"

    def _remote(self, place: Place, block: JsonObject) -> Iterator[FieldError]:
        if not isinstance(url := block.get("url"), str) or self._data.get("allow_remote"):
            return
        with suppress(ValueError):
            host = urlsplit(fill(url, lambda name: os.environ.get(name.removeprefix("env."), "1"))).hostname
            if host and host != "1" and not is_local(host):
                yield (*place, "url"), remote_refusal(host)


def remote_refusal(host: str) -> str:
    return (
        f"{host} is not on this machine, and faults duplicate and corrupt writes. "
        "If it is a test server, say allow_remote: true."
    )


def _installed(package: str) -> bool:
    return package.isidentifier() and importlib.util.find_spec(package) is not None


def _no_program(program: str, folder: Path) -> str:
    if os.path.isfile(folder / program):
        return (
            f"'{program}' cannot be run as it is. Name its interpreter, or write ./{Path(program).name} after chmod +x."
        )
    if "=" in program:
        return f"no shell is used, so '{program}' is taken for the program. Set variables under 'env'."
    return f"there is no program '{program}'. " + (
        missing(folder / program) if os.sep in program else "Install it, or give its path."
    )


def _words(command: Json) -> list[str]:
    with suppress(ValueError):
        command = shlex.split(command) if isinstance(command, str) else command
    return list(map(str, command)) if isinstance(command, list) else []
