"""Fork servers: processes that have imported a Python agent's libraries, from which each trial is forked."""

import asyncio
import json
import os
import socket
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from faultkeep.core.errors import Unavailable
from faultkeep.isolation.holder_client import user_namespace
from faultkeep.isolation.processes import LONGEST_LINE, Launch, Process, pipe_writer
from faultkeep.isolation.supervisor import JOIN

_ENTRY = str(Path(__file__).with_name("warm_entry.py"))
# These are read as an interpreter starts, so a fork could not have values of its own.
_READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "TZ", "HOME", "PATH")
_LARGEST_REQUEST = 2**17
_IDLE = 60.0


@dataclass
class _Fork:
    """As much of a child process as `Process` uses."""

    stdin: asyncio.StreamWriter | None
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    _exit_code: asyncio.StreamReader

    async def wait(self) -> int:
        code = await self._exit_code.read()
        if self.stdin:
            self.stdin.close()
        if not code:
            raise Unavailable("the process that the agent is forked from has died. Try 'warm: false' under 'agent'")
        return int(code)


@dataclass
class _ForkServer:
    process: Process
    requests: socket.socket
    forks: list[Process] = field(default_factory=list)
    used: float = field(default_factory=time.monotonic)

    async def close(self) -> None:
        self.requests.close()
        await self.process.stop()


class ForkServers:
    """One worker's fork servers. Each is started on first use, and stopped when idle."""

    async def __aenter__(self) -> Self:
        self._servers: dict[str, _ForkServer] = {}
        self._lock = asyncio.Lock()
        self._sweeper = asyncio.create_task(self._sweep())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._sweeper.cancel()
        await asyncio.gather(*(server.close() for server in self._servers.values()))

    async def fork(
        self, run: str, launch: Launch, own: Mapping[str, str], *, stdin: bool, most_output: int
    ) -> Process | None:
        """Start `launch`, a `python_command` of the `run`, as a fork. Returns None if it cannot be forked.

        `own` are its variables that vary by trial. `stdin` and `most_output` are as in `Process.start`.
        """
        interpreter, _, role, function = launch.command
        confined = launch.isolation.confine(launch) if launch.isolation else launch
        if place := confined.env.get(JOIN):
            own = {**own, JOIN: place}
        # A fork can join namespaces, and no other kind of isolation.
        if confined is not launch and not (place and launch.cwd.is_dir()):
            return None
        request = json.dumps({"role": role, "env": own}).encode()
        unfit = len(request) > _LARGEST_REQUEST or b"\\u0000" in request
        if sys.platform != "linux" or unfit or any(name.startswith(_READ_AT_START) for name in own):
            return None
        env = {name: value for name, value in launch.env.items() if name not in own}
        shared = replace(launch, env=env, isolation=None)
        key = json.dumps([run, interpreter, function, str(launch.cwd), shared.env, sorted(own)])
        async with self._lock:
            if key not in self._servers:
                self._servers[key] = await _start(shared, interpreter, function, isolated=bool(place))
            server = self._servers[key]
            server.used = time.monotonic()
        if forked := await _fork(server.requests, request, stdin, most_output):
            server.forks = [*(process for process in server.forks if process.running), forked]
        return forked

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_IDLE / 4)
            for key, server in list(self._servers.items()):
                if any(process.running for process in server.forks):
                    server.used = time.monotonic()
                elif time.monotonic() - server.used > _IDLE:
                    await self._servers.pop(key).close()


async def _start(shared: Launch, interpreter: str, function: str, *, isolated: bool) -> _ForkServer:
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs, ExitStack() as failing:
        failing.callback(ours.close)
        command = [interpreter, _ENTRY, str(theirs.fileno()), function, *([user_namespace()] if isolated else [])]
        process = await Process.start(replace(shared, command=command), share=theirs.fileno())
        failing.pop_all()
    ours.setblocking(False)
    return _ForkServer(process, ours)


async def _fork(requests: socket.socket, request: bytes, stdin: bool, most_output: int) -> Process | None:
    with ExitStack() as given, ExitStack() as kept:

        def pipe(*, to_it: bool = False) -> tuple[int, int]:
            theirs, ours = os.pipe()[:: 1 if to_it else -1]
            given.callback(os.close, theirs)
            kept.callback(os.close, ours)
            return theirs, ours

        turns, lifeline, output, errors, exit_code = pipe(to_it=True), pipe(to_it=True), pipe(), pipe(), pipe()
        # Standard input is at its end, unless turns are to come on it.
        try:
            socket.send_fds(requests, [request], [theirs for theirs, _ in (turns, output, errors, lifeline, exit_code)])
        except OSError:
            return None
        fork = _Fork(
            await pipe_writer(turns[1]) if stdin else None,
            await _reader(output[1], LONGEST_LINE if stdin else 2**16),
            await _reader(errors[1]),
            await _reader(exit_code[1]),
        )
        return Process(fork, os.dup(lifeline[1]), most_output)


async def _reader(descriptor: int, limit: int = 2**16) -> asyncio.StreamReader:
    reader = asyncio.StreamReader(limit)
    pipe = os.fdopen(os.dup(descriptor), "rb", 0)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    return reader
