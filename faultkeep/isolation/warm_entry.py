"""Fork a Python program for each trial, from a process that has imported its libraries and none of its code.

    python warm_entry.py DESCRIPTOR SETTINGS

Each request on the socket DESCRIPTOR is a trial's arguments and own variables, with five descriptors: its three
standard streams, a pipe for its exit code, and its lifeline. Forks tell this process which libraries to import. If one
of those shows here that it cannot be shared after all, each fork runs the real command instead.
It needs only the standard library of Python 3.9, since Faultkeep may not be installed where the program is.

With a `user_namespace` in SETTINGS, this process can neither write files nor reach the network, and each fork joins
its trial.
"""

import os
import sys

_AT_START = set(sys.modules)
_FOLDER = os.path.dirname(os.path.realpath(__file__))
# This file's folder comes first on the path, and its modules would hide the standard ones.
sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]

import builtins  # noqa: E402
import gc  # noqa: E402
import importlib.util  # noqa: E402
import json  # noqa: E402
import random  # noqa: E402
import runpy  # noqa: E402
import select  # noqa: E402
import socket  # noqa: E402
from contextlib import suppress  # noqa: E402
from importlib.machinery import SourceFileLoader  # noqa: E402
from types import ModuleType  # noqa: E402
from typing import Any  # noqa: E402

# How long other trials wait for the first to end an import, and to begin its next, before they import for themselves.
_IMPORT_WAIT, _NEXT_IMPORT_WAIT = 20.0, 0.2


def _sibling(name: str) -> Any:
    """Load the module `name` beside this file. It stays out of `sys.modules`, where the agent may want the name."""
    spec = importlib.util.spec_from_file_location(name, os.path.join(_FOLDER, f"{name}.py"))
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


_holder, _supervisor, _import_watch = map(_sibling, ("holder", "supervisor", "import_watch"))


class _Arguments(list):  # type: ignore[type-arg]
    """`sys.argv` while libraries are imported. It notes any look beyond the program's name."""

    read = False

    def __getitem__(self, index: Any) -> Any:
        self.read |= index != 0
        return super().__getitem__(index)

    def __iter__(self) -> Any:
        self.read = True
        return super().__iter__()

    def __len__(self) -> int:
        self.read = True
        return super().__len__()

    def __contains__(self, word: object) -> bool:
        return word in iter(self)

    def __bool__(self) -> bool:
        return True


class _ForkLoop:
    def __init__(self, requests: socket.socket, python: list[str], target: list[str], package: str) -> None:
        self._requests, self._python, self._target = requests, python, target
        self._reports, self._reporter = socket.socketpair(type=socket.SOCK_DGRAM)
        self._own: set[str] = set()
        self._wanted: list[str] = []
        self._generators: list[random.Random] = []
        # What is printed here would be missing from each trial's output.
        os.dup2(printed := _holder.memory_file(), 1)
        os.close(printed)
        sys.argv = self._arguments = _Arguments(target[:1])
        # This file's functions keep their own globals.
        self._entry, self._main = sys.modules["__main__"], ModuleType("__main__")
        sys.modules["__main__"] = self._main
        vars(self._main).update(__builtins__=builtins, __annotations__={})
        if target[0] != "-m":
            path = os.path.join(os.getcwd(), target[0])
            vars(self._main).update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
        self._watch = _import_watch.ImportWatch(package, self._own)
        self._watch.tainted = len(os.listdir("/proc/self/task")) > 1
        self._installed = self._list_installed()

    def serve(self) -> list[str]:
        """Fork for each request. Returns only in a fork, with its arguments."""
        self._requests.send(b".")
        forks, wait = 0, _NEXT_IMPORT_WAIT
        while True:
            ready = select.select([self._reports, self._requests], [], [])[0]
            # Nothing is imported until a second trial wants it. That one waits for the first to name its libraries.
            while forks and select.select([self._reports], [], [], wait * (forks == 1 and self._requests in ready))[0]:
                word = self._reports.recv(4096).decode()
                wait = _IMPORT_WAIT if word == _import_watch.BEGUN else _NEXT_IMPORT_WAIT
                self._wanted += {word} - {_import_watch.BEGUN, _import_watch.ENDED}
                if self._requests in ready:
                    self._import()
            if self._requests in ready:
                if request := self._fork():
                    return list(request["arguments"])
                forks += 1

    def run(self, arguments: list[str]) -> None:
        """Do what the interpreter does with its command line."""
        command, script = [*self._python, *self._target, *arguments], self._target[0] != "-m"
        folder = os.path.dirname(os.path.realpath(self._target[0])) if script else os.getcwd()
        if self._watch.tainted or (script and not os.path.isfile(self._target[0])) or self._sees_other_code(folder):
            os.execv(command[0], command)
        if not getattr(sys.flags, "safe_path", False):
            sys.path.insert(0, folder)
        sys.argv = self._arguments[:] = [self._target[0], *arguments]
        if hasattr(sys, "orig_argv"):
            sys.orig_argv = command
        # The standard library's own generator does this by itself.
        for generator in filter(None, [sys.modules.get("numpy.random"), *self._generators]):
            generator.seed()
        if launcher := getattr(builtins, "__faultkeep__", None):
            launcher.report_start()
        self._watch.begin(self._report)
        try:
            if script:
                sys.audit("cpython.run_file", path := str(self._main.__file__))
                with open(path, "rb") as file:
                    code = compile(file.read(), path, "exec", dont_inherit=True)
                exec(code, vars(self._main))
            else:
                sys.audit("cpython.run_module", self._target[1])
                vars(runpy)["_run_module_as_main"](self._target[1])
        except (SystemExit, KeyboardInterrupt):
            raise
        except BaseException as error:
            failure = error.with_traceback(_without_our_frames(error.__traceback__))
        else:
            return
        sys.excepthook(type(failure), failure, failure.__traceback__)
        sys.exit(1)

    def _list_installed(self) -> list[set[str]]:
        return [set(os.listdir(place)) - {"__pycache__"} for place in self._watch.places if os.path.isdir(place)]

    def _sees_other_code(self, folder: str) -> bool:
        """Whether this trial has installed a library, or has a module in `folder` that hides one imported here."""
        with suppress(OSError):
            names = {name.removesuffix(".py") for name in os.listdir(folder)} & (sys.modules.keys() - _AT_START)
            files = (os.path.join(folder, name) + ending for name in names for ending in (".py", "/__init__.py"))
            return any(map(os.path.exists, files)) or self._list_installed() != self._installed
        return True

    def _report(self, word: str) -> None:
        """If the socket is full the report is dropped, which only costs speed."""
        with suppress(OSError):
            self._reporter.send(word.encode(), socket.MSG_DONTWAIT)

    def _import(self) -> None:
        def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            self._generators = [one for one in self._generators if one is not generator] + [generator] * (a is None)
            plain_seed(generator, a, version)

        names, self._wanted, plain_seed = self._wanted, [], random.Random.seed
        random.Random.seed = seed  # type: ignore[assignment,method-assign]
        gc.disable()
        try:
            for name in (name for name in names if not self._watch.tainted):
                importlib.import_module(name)
            sys.stdout.flush()
        except BaseException:
            self._watch.tainted = True
        random.Random.seed = plain_seed  # type: ignore[method-assign]
        self._watch.tainted |= self._arguments.read or bool(os.lseek(1, 0, os.SEEK_CUR))
        # The collector would otherwise touch, and so copy, every page in every fork.
        gc.freeze()
        gc.enable()

    def _fork(self) -> Any:
        """Fork for the next request. Returns the request in the fork, and None here."""
        data, descriptors, _, _ = socket.recv_fds(self._requests, 2**17, 5)
        if not data:
            os._exit(0)
        request, (*streams, exit_code, lifeline) = json.loads(data), descriptors
        self._own.update(request["env"])
        self._import()
        sys.stderr.flush()
        if os.fork():
            for descriptor in descriptors:
                os.close(descriptor)
            _supervisor.reap({})
            return None
        os.setsid()
        self._requests.close()
        self._reports.close()
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        if place := request["env"].pop(_supervisor.JOIN, ""):
            _join(place)
        _supervisor.adopt_orphans()
        linger = float(request["env"].pop(_supervisor.LINGER, 0))
        if program := os.fork():
            with suppress(OSError):
                os.setpgid(program, program)
            code = _supervisor.supervise(program, lifeline, linger)
            self._report(_import_watch.ENDED)
            with suppress(OSError):
                os.write(exit_code, str(code).encode())
            os._exit(0)
        os.setpgid(0, 0)
        os.close(lifeline)
        os.close(exit_code)
        os.environ.update(request["env"])
        return request


def _without_our_frames(traceback: Any) -> Any:
    """`traceback` without our frames and the import system's, as a cold start would print it."""
    kept, hidden = [], (__file__, _import_watch.__file__, "<frozen importlib")
    while traceback:
        if not traceback.tb_frame.f_code.co_filename.startswith(hidden):
            kept.append(traceback)
        traceback = traceback.tb_next
    for outer, inner in zip(kept, [*kept[1:], None]):  # noqa: B905
        outer.tb_next = inner
    return kept[0] if kept else None


def _join(place: str) -> None:
    """Join a trial's namespaces, and return in a child. This process stays to reap it, so that they can end."""
    try:
        if inside := _supervisor.join(place, user=False):
            os.closerange(0, 3)
            os.waitpid(inside, 0)
            os._exit(0)
    except OSError as error:
        print(f"cannot join the trial: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    # The folders that were listed so far are the real ones.
    importlib.invalidate_caches()


def main() -> None:
    descriptor, settings = int(sys.argv[1]), json.loads(sys.argv[2])
    if user_namespace := settings.pop("user_namespace"):
        _holder.cut_off_writes_and_network(user_namespace)
    warm = _ForkLoop(socket.socket(fileno=descriptor), **settings)
    warm.run(warm.serve())


if __name__ == "__main__":
    main()
