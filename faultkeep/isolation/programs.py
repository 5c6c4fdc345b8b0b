"""Checking that the programs and functions in an experiment exist, without running them."""

import ast
import importlib.util
import os
import shlex
import symtable
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.settings import FieldError, Place, listed
from faultkeep.core.text import suggestion
from faultkeep.evidence.files import missing_hint
from faultkeep.instrument.rewriting import definitions, is_generator
from faultkeep.isolation.processes import find_program, installed_as_tool

_SOURCES = {".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar", ".php", ".pl"}
_RUNS_A_FILE = {"python", "node", "sh", "bash", "ruby", "perl", "php", "bun", "deno", "${python}"}


@dataclass
class FileChecker:
    """Looks for the files and programs of the experiment in `folder`.

    `here` says that trials run on this machine, so that its programs and servers can be checked too. `allow_remote`
    is the experiment's. `files` collects those whose content decides what a trial does.
    """

    folder: Path
    here: bool
    allow_remote: bool
    files: set[Path] = field(default_factory=set)

    def program(self, place: Place, block: JsonObject) -> Iterator[FieldError]:
        """Errors in the `cwd`, `command`, `http.start`, `interpreter` and `python` of the `block` at `place`."""
        if "${" in (cwd := str(block.get("cwd", "."))):
            return
        if not (folder := self.folder / cwd).is_dir():
            yield (*place, "cwd"), f"there is no folder '{cwd}'. {missing_hint(folder)}"
            return
        env = block["env"] if isinstance(block.get("env"), dict) else {}
        yield from self.command((*place, "command"), block.get("command"), folder, env.get("PATH"))
        if isinstance(service := block.get("http"), dict):
            yield from self.command((*place, "http", "start"), service.get("start"), folder, env.get("PATH"))
        if isinstance(interpreter := block.get("interpreter"), str):
            yield from self.command((*place, "interpreter"), [interpreter], folder, env.get("PATH"))
        if isinstance(target := block.get("python"), str) and ":" in target:
            elsewhere = "interpreter" in block or "PYTHONPATH" in env or not self.here or installed_as_tool()
            yield from self._function((*place, "python"), target, folder, elsewhere=elsewhere)
        for index, target in enumerate(listed(block.get("wrap", ()))):
            if isinstance(target, str) and (source := _source(target, folder)):
                self.files.add(source)
                if error := _not_wrappable(source, target.rpartition(":")[2]):
                    yield (*place, "wrap", index), error

    def command(
        self, place: Place, command: Json, folder: Path, path: Json, *, must_exist: bool = True
    ) -> Iterator[FieldError]:
        """Errors in a `command` that runs in `folder` with the search `path`. Its script `must_exist` by default."""
        if not (words := command_words(command)):
            return
        program, *arguments = words
        searchable = self.here and "${" not in program + str(path)
        if searchable and not find_program(program, folder, str(path) if path else None):
            yield place, _no_program(program, folder)
        script = next((word for word in arguments if word not in {"-u", "-B", "-I", "-S", "-O"}), "")
        runs_it = Path(program).name.rstrip("0123456789.") in _RUNS_A_FILE and "${" not in script
        if must_exist and runs_it and Path(script).suffix in _SOURCES and not os.path.exists(folder / script):
            yield place, f"there is no file '{script}'. {missing_hint(folder / script)}"
        if operator := next((word for word in arguments if word in {"|", "&&", "||", ">", ">>", "2>&1"}), None):
            yield place, f"no shell is used, so '{operator}' would be a plain argument. Write [sh, -c, '...']."
        own = [word for word in words if Path(word).suffix in _SOURCES or (word is program and word.startswith("."))]
        self.files |= {folder / word for word in own if os.path.isfile(folder / word)}

    def _function(self, place: Place, target: str, folder: Path, *, elsewhere: bool) -> Iterator[FieldError]:
        module, _, name = target.rpartition(":")
        if source := _source(target, folder):
            self.files.add(source)
            if error := _missing_function(source, name):
                yield place, error
        elif module.endswith(".py") or not (elsewhere or _installed(module.partition(".")[0])):
            yield place, f"there is no module '{module}'. {missing_hint(_file(module, folder))}"


def _file(module: str, folder: Path) -> Path:
    return folder / (module if module.endswith(".py") else f"{module.replace('.', os.sep)}.py")


def _source(target: str, folder: Path) -> Path | None:
    """The file in `folder` that holds the module of `target`, which is `module:function`."""
    file = _file(target.rpartition(":")[0], folder)
    return next((path for path in (file, Path(str(file)[:-3], "__init__.py")) if path.is_file()), None)


def _not_wrappable(source: Path, name: str) -> str:
    """An error if `source` has no function `name` that can be wrapped, or else an empty string."""
    try:
        functions = dict(definitions(ast.parse(source.read_bytes())))
    except (SyntaxError, ValueError):
        return ""
    if name in functions and is_generator(functions[name]):
        return f"{name} is a generator, and has no one result. Wrap a function that returns."
    if name in functions:
        return ""
    inner = next((one for one in functions if one.endswith(f".{name}")), None)
    hint = f"Did you mean '{inner}'?" if inner else suggestion(name, functions)
    return f"{source.name} defines no function '{name}'. {hint}"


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
        missing_hint(folder / program) if os.sep in program else "Install it, or give its path."
    )


def command_words(command: Json) -> list[str]:
    """The words of a `command` as it is written, or none if it is malformed."""
    with suppress(ValueError):
        command = shlex.split(command) if isinstance(command, str) else command
    return list(map(str, command)) if isinstance(command, list) else []


def _missing_function(source: Path, name: str) -> str:
    """An error if `name` is certainly not defined in `source`, or else an empty string."""
    try:
        with tokenize.open(source) as file:
            code = file.read()
        tree, table = ast.parse(code), symtable.symtable(code, str(source), "exec")
    except (SyntaxError, ValueError):
        # It may be written for a newer Python than ours.
        return ""
    bound = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
    dynamic = "__getattr__" in bound or any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree))
    if dynamic or name.partition(".")[0] in bound:
        return ""
    functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    return f"{source.name} has no function '{name}'. {suggestion(name, functions)}"
