"""Finding the imports that are the same in every trial, so that the fork server can do them once.

It runs in the agent's interpreter, beside `warm_entry.py`, and needs only the standard library.
"""

import importlib
import importlib.util
import os
import sys
import sysconfig
import threading
import time
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

# Every import goes through this one function, whether by statement or by `import_module`.
_BOOTSTRAP: Any = importlib._bootstrap
_ENVIRON: Any = type(os.environ)
_OPEN_EVENTS = {"open", "sqlite3.connect", "os.mkdir"}
_CONNECT_EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.sendto"}
_SYSTEM = ("/dev/", "/etc/", "/lib/", "/proc/", "/sys/", "/usr/")
_UNSET_LOGGING = (30, 0)


class ImportWatch:
    """Reports each library that the agent imports and that trials can share. At the first other, it is `tainted`.

    A library cannot be shared if it reads what may differ by trial: one of the trial's `own` variables, one that the
    agent has changed, a user's file, the network, or a changed working directory. Nor can one that changes
    `_process_state`, leaves a thread, or imports the agent's code. Any later import might depend on it.
    """

    def __init__(self, agent: str, own: Collection[str]) -> None:
        self._own, self._folder = own, os.getcwd()
        self._libraries = {agent.partition(".")[0]: False}
        places = [sysconfig.get_path("stdlib"), *(entry for entry in sys.path if entry.endswith("-packages"))]
        self._places = tuple(os.path.realpath(place) + os.sep for place in places)
        self._inside = threading.local()
        self._load, self._read = _BOOTSTRAP._find_and_load, _ENVIRON.__getitem__
        self.tainted = False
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

        _BOOTSTRAP._find_and_load, _ENVIRON.__getitem__ = self._import, read
        sys.addaudithook(audit)

    def begin(self, shareable: Callable[[str], object]) -> None:
        """Take the variables as they are now to be those that the process was given."""
        self._given, self._shareable = dict(os.environ), shareable

    def _import(self, name: str, importer: object) -> Any:
        if self.tainted or name in sys.modules:
            return self._load(name, importer)
        library, inside = self._is_library(name.partition(".")[0]), getattr(self._inside, "library", False)
        if inside or not library:
            self.tainted |= not library and inside
            return self._load(name, importer)
        self.tainted |= os.getcwd() != self._folder
        threads, before, self._inside.library = _threads(), _process_state(), True
        try:
            module = self._load(name, importer)
        finally:
            self._inside.library = False
            self.tainted |= _process_state() != before or _left_threads(threads)
        if not self.tainted:
            self._shareable(name)
        return module

    def _note(self, name: str) -> None:
        try:
            value = self._read(os.environ, name)
        except KeyError:
            value = None
        self.tainted |= name in self._own or value != self._given.get(name)

    def _is_user_file(self, path: str) -> bool:
        # Looking for a package's version tries each entry of the path as a zip file.
        if (
            path.startswith(self._places)
            or path in sys.path
            or path.endswith((".pyc", "__pycache__"))
            or ".pyc." in path
        ):
            return False
        real = os.path.realpath(path)
        mine = real.startswith((self._folder + os.sep, "/dev/shm/")) or not real.startswith(_SYSTEM)
        return mine and not real.startswith(self._places)

    def _is_library(self, package: str) -> bool:
        if package not in self._libraries:
            try:
                spec = importlib.util.find_spec(package)
            except ValueError:
                spec = None
            files = (spec.submodule_search_locations or [spec.origin or ""] * spec.has_location) if spec else []
            self._libraries[package] = all(os.path.realpath(file).startswith(self._places) for file in files)
        return self._libraries[package]


def _process_state() -> object:
    """The process state that a fork would lose, share with other forks, or set up in another order."""
    with open("/proc/self/maps", "rb") as maps:
        shared_memory = maps.read().count(b" rw-s ")
    log = getattr(sys.modules.get("logging"), "root", None)
    logging = (log.level, len(log.handlers)) if log else _UNSET_LOGGING
    return threading.active_count(), os.listdir("/proc/self/fd"), shared_memory, dict(os.environ), os.getcwd(), logging


def _threads() -> int:
    return len(os.listdir("/proc/self/task"))


def _left_threads(before: int) -> bool:
    """Compiled code that is ready for a fork, as NumPy's is, ends its threads at one and starts them again later."""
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
