"""The launcher, which wraps an agent's own functions as their files are compiled.

`startup/sitecustomize.py` installs it in every Python that the agent starts, whatever program stands in between. It
rewrites the files that hold the functions in `agent.wrap`, and caches nothing of that on disk. In a discovery run it
traces all of the agent's own functions instead. It appends what it finds to a report in the trial's scratch folder.
"""

from __future__ import annotations

import ast
import builtins
import json
import os
import runpy
import sys
import time
from collections import Counter
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from . import rewriting, temporal
from .wrappers import channel_opener

# The variables that hold the functions to wrap, as a JSON list, and that ask for a trace.
WRAP, TRACE = "FAULTKEEP_WRAP", "FAULTKEEP_TRACE"
REPORT = ".launcher.ndjson"
_MAIN = "__main__"
_STANDARD = os.path.dirname(os.__file__) + os.sep
_ENTRIES = os.path.join(os.path.dirname(os.path.dirname(__file__)), "isolation", "")
_TRACED_CALLS, _LONGEST_TRACED = 100, 2**16


def install() -> None:
    """Start the launcher in this interpreter, if its variables ask for one."""
    if WRAP in os.environ:
        AgentLauncher(json.loads(os.environ[WRAP]), tracing=TRACE in os.environ).install()


class AgentLauncher:
    """Wraps the `targets`, each a `module:function`. When `tracing`, it notes the calls to the agent's own code."""

    def __init__(self, targets: list[str], *, tracing: bool) -> None:
        self._targets, self._tracing, self._folder = targets, tracing, os.getcwd()
        self._traced, self._temporal = Counter[str](), temporal.ENABLED in os.environ
        # The installed packages that count as the agent's own code, because its command runs them.
        self._packages: set[str] = set()

    def install(self) -> None:
        """Take over each way in which Python compiles a file: by import, by `runpy`, and as its script."""
        load = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            return self._compile(fullname, loader.path) or load(loader, fullname)

        def compile_script(source: bytes, path: str, mode: str) -> Any:
            return self._compile(_MAIN, path) or compile(source, path, mode, dont_inherit=True)

        def run_script(event: str, arguments: tuple[Any, ...]) -> None:
            # The interpreter compiles its script in C, and this event is the only way to get there first.
            if event == "cpython.run_file" and (code := self._compile(_MAIN, path := arguments[0])):
                main = vars(sys.modules[_MAIN])
                main.update(__file__=path, __cached__=None, __loader__=SourceFileLoader(_MAIN, path))
                exec(code, main)
                raise SystemExit
            if event == "cpython.run_module":
                self._packages.add(arguments[0].partition(".")[0])

        if self._temporal:
            sys.meta_path.insert(0, temporal.Redirect())
        setattr(builtins, rewriting.LAUNCHER, self)
        SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
        vars(runpy)["compile"] = compile_script
        # Debuggers and coverage are otherwise turned off for all that an audit hook runs.
        vars(run_script)["__cantrace__"] = True
        sys.addaudithook(run_script)
        self.report_start()

    def report_start(self) -> None:
        """Say that this trial has a launcher. A fork of a warm process says so again, since that has no trial."""
        _report(started=True)

    def call(self, target: str, body: Any, keywords: str, *values: Any) -> Any:
        """Run the `body` of the function `target` on `values`, as a tool. `keywords` names its `**` parameter."""
        channel = self._channel_call(target, body, keywords, values)
        return channel.run(lambda: body(*values)) if channel else body(*values)

    async def call_async(self, target: str, body: Any, keywords: str, *values: Any) -> Any:
        """As `call`, for an `async def`."""
        channel = self._channel_call(target, body, keywords, values)
        return await (channel.run_async(lambda: body(*values)) if channel else body(*values))

    def note(self, target: str, arguments: dict[str, Any], keywords: str) -> None:
        """Report a call to the traced function `target`, with those of its `arguments` that are plain data."""
        if temporal.in_workflow():
            return
        self._traced[target] += 1
        if self._traced[target] > _TRACED_CALLS:
            return
        from .values import is_data, to_json

        # Looking at the agent's objects must not break it.
        with suppress(Exception):
            plain = {name: to_json(value) for name, value in _named(arguments, keywords).items() if is_data(value)}
            plain = plain if len(json.dumps(plain)) < _LONGEST_TRACED else {}
            _report(called=target, arguments=plain, at=time.time(), callers=_callers())

    def _channel_call(self, target: str, body: Any, keywords: str, values: tuple[Any, ...]) -> Any:
        qualified = target.rpartition(":")[2]
        body.__code__ = body.__code__.replace(co_name=(name := qualified.rpartition(".")[2]))
        if temporal.in_workflow() or not (opener := channel_opener()):
            return None
        from .calls import ChannelCall
        from .values import is_data, to_json, type_name

        def shown(value: Any) -> Any:
            # A framework's context object holds its whole state, with the clients and their keys.
            home = getattr(sys.modules.get(type(value).__module__), "__file__", None) or ""
            return type_name(value) if _is_installed(home) and not is_data(value) else to_json(value)

        arguments = _named(dict(zip(body.__code__.co_varnames, values)), keywords)
        namesakes = {one.rpartition(":")[2] for one in self._targets if one.replace(":", ".").endswith(f".{name}")}
        description = {
            "name": qualified if len(namesakes) > 1 else name,
            "arguments": {key: shown(value) for key, value in arguments.items()},
            "callers": _callers(),
        }
        return ChannelCall(opener, "tool", description)

    def _compile(self, module: str, path: str) -> CodeType | None:
        """The rewritten code of the file at `path`, which is loaded as `module`. None if it needs no rewriting."""
        wanted = [target for target in self._targets if self._is_named(target.rpartition(":")[0], module, path)]
        installed = _is_installed(path) or path.startswith((_STANDARD, os.path.dirname(__file__)))
        own = not installed or module.partition(".")[0] in self._packages
        traced, searched = own and self._tracing, own and self._temporal
        if not (wanted or traced or searched):
            return None
        try:
            source = SourceFileLoader(module, path).get_data(path)
            if not (wanted or traced or b"defn" in source):
                return None
            tree = ast.parse(source, path)
        except (OSError, SyntaxError, ValueError):
            # Python says so in its own words.
            return None
        functions = [(name, node) for name, node in rewriting.definitions(tree) if not rewriting.is_generator(node)]
        activities = [f"{module}:{name}" for name, node in functions if searched and temporal.is_activity(node)]
        found = self._wrap([*activities, *wanted], functions)
        if traced:
            self._trace(module, path, tree, functions)
        _report(loaded=found, functions=[name for name, _ in functions] if wanted else [])
        return compile(tree, path, "exec", dont_inherit=True)

    def _wrap(self, targets: list[str], functions: list[tuple[str, rewriting.Definition]]) -> dict[str, bool]:
        """Wrap the `targets` of one file. Returns whether each was found."""
        by_name = {target.rpartition(":")[2]: target for target in targets}
        for name, node in functions:
            if name in by_name:
                rewriting.wrap(node, by_name[name])
        return {target: target.rpartition(":")[2] in dict(functions) for target in targets}

    def _trace(
        self, module: str, path: str, tree: ast.Module, functions: list[tuple[str, rewriting.Definition]]
    ) -> None:
        if module == _MAIN and os.path.dirname(path) == os.path.dirname(sys.executable):
            # A console script, which only calls its package.
            imports = (node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
            self._packages.update(name.partition(".")[0] for name in imports if name)
        if module == _MAIN:
            module = os.path.splitext(os.path.basename(path))[0]
        for name, node in functions:
            rewriting.trace(node, f"{module}:{name}")
        _report(defined=[f"{module}:{name}" for name, _ in functions])

    def _is_named(self, written: str, module: str, path: str) -> bool:
        """Whether a target's `written` module means this one: by its name, or by its path from where the agent runs."""
        if written == module:
            return True
        stem = written[:-3] if written.endswith(".py") else written.replace(".", os.sep)
        own = os.path.splitext(os.path.abspath(path))[0]
        return own == os.path.abspath(os.path.join(self._folder, stem)) or (
            module == _MAIN and own.endswith(os.sep + stem)
        )


def _is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def _named(arguments: dict[str, Any], keywords: str) -> dict[str, Any]:
    """A call's `arguments`, without `self` and with the parameter `keywords` spread out."""
    named = {name: value for name, value in arguments.items() if name not in {"self", "cls", keywords}}
    return {**named, **arguments.get(keywords, {})}


def _callers() -> list[str]:
    """The names of the functions on the stack that are not a library's, innermost first, above the rewritten one."""
    frame: Any = sys._getframe()
    names = []
    while frame := frame.f_back:
        path = frame.f_code.co_filename
        if not (_is_installed(path) or path.startswith((_STANDARD, os.path.dirname(__file__), _ENTRIES))):
            names.append(frame.f_code.co_name)
    return list(dict.fromkeys(names[1:]))


def _report(**facts: Any) -> None:
    # A fork server has no trial. That this reads a trial's variable keeps it from sharing a module that was rewritten.
    if scratch := os.environ.get("FAULTKEEP_SCRATCH"):
        with suppress(OSError):
            descriptor = os.open(os.path.join(scratch, REPORT), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                os.write(descriptor, json.dumps(facts).encode() + b"\n")
            finally:
                os.close(descriptor)
