"""Finding the imports that are the same in every trial, so that the fork server can do them once.

It runs in the agent's interpreter, beside `warm_entry.py`, and needs only the standard library.
"""

import importlib
import importlib.util
import operator
import os
import random
import sys
import sysconfig
import threading
import time
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from types import ModuleType
from typing import Any

# Every import goes through this one function, whether by statement or by `import_module`.
_BOOTSTRAP: Any = importlib._bootstrap
_ENVIRON: Any = type(os.environ)
_OPEN_EVENTS = {"open", "sqlite3.connect", "os.mkdir"}
_CONNECT_EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.sendto"}
_SYSTEM = ("/dev/", "/etc/", "/lib/", "/proc/", "/sys/", "/usr/")
_UNSET_LOGGING = (30, 0)
BEGUN, ENDED = "(", ")"


class ImportWatch:
    """Reports each library that the agent imports and that trials can share. At the first other, it is `tainted`.

    A library cannot be shared if it reads what may differ by trial: one of the trial's `own` variables, one that the
    agent has changed, a user's file, the network, or a changed working directory. Nor can one that changes
    `_process_state`, leaves a thread, or imports the agent's code. Any later import might depend on it.
    Nor can one that draws from a seeded `random`; nor any, once the agent has patched another, since in a fork the
    import would come first.
    """

    def __init__(self, agent: str, own: Collection[str]) -> None:
        self._own, self._folder = own, os.getcwd()
        self._libraries = {agent.partition(".")[0]: False, "__main__": False}
        self._missing: set[str] = set()
        places = [sysconfig.get_path("stdlib"), *(entry for entry in sys.path if entry.endswith("-packages"))]
        self.places = tuple(os.path.realpath(place) + os.sep for place in places)
        self._inside = threading.local()
        self._load, self._read = _BOOTSTRAP._find_and_load, _ENVIRON.__getitem__
        self.tainted = self._seeded = False
        self.begin(len)

        def read(environ: Any, name: Any) -> Any:
            if getattr(self._inside, "library", False):
                self._note(os.fsdecode(name))
            return self._read(environ, name)

        def audit(event: str, arguments: Any) -> None:
            if event in _CONNECT_EVENTS:
                self.tainted |= getattr(self._inside, "library", False)
            elif event in _OPEN_EVENTS and getattr(self._inside, "library", False):
                named = not isinstance(arguments[0], int) and not (event == "os.mkdir" and os.path.isdir(arguments[0]))
                self.tainted |= named and self._is_user_file(os.fsdecode(arguments[0]))

        def seed(a: Any = None, version: int = 2, plain: Any = random.seed) -> None:
            self._seeded = a is not None
            plain(a, version)

        _BOOTSTRAP._find_and_load, _ENVIRON.__getitem__, random.seed = self._import, read, seed
        sys.addaudithook(audit)
        self._note_modules()

    def begin(self, report: Callable[[str], object]) -> None:
        """Take the variables as they are now to be those that the process was given.

        `report` gets BEGUN as a library's import begins, and then its name if it can be shared, or else ENDED.
        """
        self._given, self._report = dict(os.environ), report

    def _note_modules(self) -> None:
        """Take the libraries as they are now to be unpatched."""
        self._hooks, self._modules = _hooks(), dict(sys.modules)
        shared = [module for name, module in self._modules.items() if not self._is_own(name)]
        # Any other way to look at a lazy module would load it.
        spaces = [object.__getattribute__(one, "__dict__") for one in shared if issubclass(type(one), ModuleType)]
        self._spaces = [(space, space.copy()) for space in spaces]

    def _import(self, name: str, importer: object) -> Any:
        if self.tainted or name in sys.modules:
            return self._load(name, importer)
        library, inside = self._is_library(name.partition(".")[0]), getattr(self._inside, "library", False)
        if inside or not library:
            self.tainted |= not library and inside
            return self._load(name, importer)
        if name in self._missing:
            return self._load(name, importer)
        self.tainted |= os.getcwd() != self._folder or self._is_patched()
        if self.tainted:
            return self._load(name, importer)
        changed = {variable for variable, _ in os.environ.items() ^ self._given.items()}
        mapped = _mapped_code() if changed else set()
        draws = random.getstate()
        threads, before, self._inside.library = _threads(), _process_state(), True
        self._report(BEGUN)
        try:
            return self._load(name, importer)
        finally:
            self._inside.library = False
            self.tainted |= _process_state() != before or _left_threads(threads)
            self.tainted |= self._seeded and random.getstate() != draws
            self.tainted |= bool(changed) and any(_mentions(path, changed) for path in _mapped_code() - mapped)
            self._note_modules()
            self._report(name if name in sys.modules and not self.tainted else ENDED)

    def _is_own(self, module: str) -> bool:
        return not self._libraries.get(module.partition(".")[0], True)

    def _is_patched(self) -> bool:
        """Whether a module, function or class of a library's has been replaced since `_note_modules`."""
        modules = dict(sys.modules)
        names = {*modules, *self._modules}
        if any(modules.get(name) is not self._modules.get(name) and not self._is_own(name) for name in names):
            return True
        for space, before in self._spaces:
            if not all(map(operator.is_, before.values(), list(space.values()))):
                replaced = (value for name, value in before.items() if space.get(name) is not value)
                if any(callable(value) or type(value) is ModuleType for value in replaced):
                    return True
        return _hooks() != self._hooks

    def _note(self, name: str) -> None:
        try:
            value = self._read(os.environ, name)
        except KeyError:
            value = None
        self.tainted |= name in self._own or value != self._given.get(name)

    def _is_user_file(self, path: str) -> bool:
        # Looking for a package's version tries each entry of the path as a zip file.
        if (
            path.startswith(self.places)
            or path in sys.path
            or path.endswith((".pyc", "__pycache__"))
            or ".pyc." in path
        ):
            return False
        real = os.path.realpath(path)
        mine = real.startswith((self._folder + os.sep, "/dev/shm/")) or not real.startswith(_SYSTEM)
        return mine and not real.startswith(self.places)

    def _is_library(self, package: str) -> bool:
        if package not in self._libraries:
            try:
                spec = importlib.util.find_spec(package)
            except ValueError:
                spec = None
            if spec is None and package not in sys.modules:
                self._missing.add(package)
            files = (spec.submodule_search_locations or [spec.origin or ""] * spec.has_location) if spec else []
            self._libraries[package] = all(os.path.realpath(file).startswith(self.places) for file in files)
        return self._libraries[package]


def _process_state() -> object:
    """The process state that a fork would lose, share with other forks, or set up in another order."""
    with open("/proc/self/maps", "rb") as maps:
        shared_memory = maps.read().count(b" rw-s ")
    log = getattr(sys.modules.get("logging"), "root", None)
    logging = (log.level, len(log.handlers)) if log else _UNSET_LOGGING
    held = threading.active_count(), os.listdir("/proc/self/fd"), shared_memory
    return held, dict(os.environ), os.getcwd(), logging


def _hooks() -> list[int]:
    return list(map(id, (sys.stdin, sys.stdout, sys.stderr, *sys.meta_path, *sys.path_hooks)))


def _mapped_code() -> set[bytes]:
    with open("/proc/self/maps", "rb") as maps:
        return {line[line.index(b"/") : -1] for line in maps if b" r-xp " in line and b"/" in line}


def _mentions(path: bytes, variables: set[str]) -> bool:
    """Whether the compiled library at `path` names one of `variables`. Its reads of them cannot be watched."""
    with suppress(OSError), open(path, "rb") as file:
        code = file.read()
        return any(os.fsencode(name) in code for name in variables)
    return True


def _threads() -> int:
    return len(os.listdir("/proc/self/task"))


def _left_threads(before: int) -> bool:
    """Whether there are more threads than `before`, apart from those that stop for a fork, as NumPy's do."""
    if _threads() > before:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if not (child := os.fork()):
                os._exit(0)
        with suppress(ChildProcessError):
            os.waitpid(child, 0)
    # A thread that has ended is still listed for a moment.
    deadline = time.monotonic() + 0.25
    while _threads() > before and time.monotonic() < deadline:
        time.sleep(0.005)
    return _threads() > before
