"""Fork a Python agent for each trial, from a process that has imported its libraries and none of its code.

    python warm_entry.py DESCRIPTOR module:function [USER_NAMESPACE]

Each request on the socket DESCRIPTOR is a trial's role and own variables, with five descriptors: its three standard
streams, its lifeline, and a pipe for its exit code. Forks tell this process which libraries to import.
It needs only the standard library, since Faultkeep may not be installed where the agent is.

With USER_NAMESPACE, this process can neither write files nor reach the network, and each fork joins its trial.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.realpath(__file__))
# This file's folder comes first on the path, and its modules would hide the standard ones.
sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]

import gc  # noqa: E402
import importlib.util  # noqa: E402
import json  # noqa: E402
import select  # noqa: E402
import socket  # noqa: E402
from contextlib import suppress  # noqa: E402
from typing import Any  # noqa: E402

# How long other trials wait for the first to name its next library, before they import for themselves.
_FIRST_TRIAL_WAIT = 10.0
_IMPORTED = b"."


def _sibling(name: str) -> Any:
    """Kept out of `sys.modules`, where the agent may want the name."""
    spec = importlib.util.spec_from_file_location(name, os.path.join(_FOLDER, f"{name}.py"))
    assert spec and spec.loader
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


_entry, _supervisor, _import_watch = map(_sibling, ("python_entry", "supervisor", "import_watch"))


class _ForkLoop:
    def __init__(self, requests: socket.socket, target: str) -> None:
        self._requests, self._target = requests, target
        self._module, folder = _entry.locate(target)
        self._reports, self._reporter = socket.socketpair(type=socket.SOCK_DGRAM)
        self._path = list(sys.path)
        sys.path.insert(0, folder)
        self._own: set[str] = set()
        self._watch, self._forks = _import_watch.ImportWatch(self._module, self._own), 0

    def serve(self) -> str:
        """Returns only in a fork, with its role."""
        first_is_importing = False
        while True:
            waits = [self._reports] if first_is_importing else [self._reports, self._requests]
            ready = select.select(waits, [], [], _FIRST_TRIAL_WAIT if first_is_importing else None)[0]
            if self._reports in ready:
                name = self._reports.recv(4096)
                first_is_importing = first_is_importing and name != _IMPORTED
                self._import(name)
            elif not ready:
                first_is_importing = False
            elif role := self._fork():
                return role
            else:
                first_is_importing = self._forks == 1

    def run(self, role: str) -> None:
        sys.path[:] = self._path
        if self._watch.tainted:
            self._report(_IMPORTED)
            os.execv(sys.executable, [sys.executable, _entry.__file__, role, self._target])
        if numpy := sys.modules.get("numpy.random"):
            # The standard library's generator does this by itself.
            numpy.seed()
        self._watch.begin(lambda name: self._report(name.encode()))
        _entry.run(role, self._target, imported=lambda: self._report(_IMPORTED))

    def _report(self, word: bytes) -> None:
        """If the socket is full the report is dropped, which only costs speed."""
        with suppress(OSError):
            self._reporter.send(word, socket.MSG_DONTWAIT)

    def _import(self, name: bytes) -> None:
        if self._watch.tainted or name == _IMPORTED or name.decode() in sys.modules:
            return
        gc.disable()
        try:
            importlib.import_module(name.decode())
        except BaseException:
            self._watch.tainted = True
        # The collector would otherwise touch, and so copy, every page in every fork.
        gc.freeze()
        gc.enable()

    def _fork(self) -> str:
        data, descriptors, _, _ = socket.recv_fds(self._requests, 2**17, 5)
        if not data:
            os._exit(0)
        request, (*streams, lifeline, exit_code) = json.loads(data), descriptors
        self._own.update(request["env"])
        self._forks += 1
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        if os.fork():
            for descriptor in descriptors:
                os.close(descriptor)
            _supervisor.reap({})
            return ""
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
        if agent := os.fork():
            with suppress(OSError):
                os.setpgid(agent, agent)
            code = _supervisor.supervise(agent, lifeline, linger)
            self._report(_IMPORTED)
            with suppress(OSError):
                os.write(exit_code, str(code).encode())
            os._exit(0)
        os.setpgid(0, 0)
        os.close(lifeline)
        os.close(exit_code)
        os.environ.update(request["env"])
        return str(request["role"])


def _join(place: str) -> None:
    """Returns in a fork, inside. This process must outlast it, or the namespace could not end until it is reaped."""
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
    descriptor, target, *user_namespace = sys.argv[1:]
    if user_namespace:
        _sibling("holder").shut_in(*user_namespace)
    del sys.argv[1:]
    warm = _ForkLoop(socket.socket(fileno=int(descriptor)), target)
    warm.run(warm.serve())


if __name__ == "__main__":
    main()
