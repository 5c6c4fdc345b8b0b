"""Fork servers: processes that have imported a Python program's libraries, from which each trial's copy is forked."""

import asyncio
import json
import os
import re
import socket
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from faultkeep.core.errors import Unavailable
from faultkeep.instrument import launcher, temporal
from faultkeep.isolation import python_entry
from faultkeep.isolation.holder_client import user_namespace
from faultkeep.isolation.processes import (
    LAST_OUTPUT,
    LONGEST_LINE,
    Launch,
    Process,
    find_program,
    input_file,
    pipe_writer,
)
from faultkeep.isolation.supervisor import JOIN

_ENTRY = str(Path(__file__).with_name("warm_entry.py"))
# These are read as an interpreter starts, so a fork could not have values of its own.
_READ_AT_START = re.compile(r"(PYTHON|LD_|LC_|MALLOC_).*|LANG|LANGUAGE|TZ|HOME|PATH")
# Ours that are read then, and are the same in every trial.
_SHARED = {launcher.WRAP, temporal.ENABLED, "FAULTKEEP_CA"}
_INTERPRETER, _OPTION = re.compile(r"python(3(\.\d+)?)?"), re.compile(r"-[bBOqsu]+")
_LARGEST_REQUEST = 2**17
_IDLE, _START_TIMEOUT = 60.0, 30.0


@dataclass(frozen=True)
class _Program:
    """`python` is an interpreter with its options, and `target` a script or `-m` and a module.

    The `package` is the user's own, even if it is installed among the libraries.
    """

    python: tuple[str, ...]
    target: tuple[str, ...]
    package: str

    @classmethod
    def of(cls, launch: Launch) -> Self | None:
        """The program that `launch` runs, if it is the same in every trial and a fork can stand in for it."""
        fixed = launch.command[: launch.fixed_words]
        if sys.platform != "linux" or not fixed or not _INTERPRETER.fullmatch(os.path.basename(fixed[0])):
            return None
        first = next((at for at, word in enumerate(fixed) if at and not _OPTION.fullmatch(word)), len(fixed))
        match fixed[first:]:
            case ["-m", module, *_]:
                target, package = ["-m", module], module
            case [python_entry.__file__ as script, _, function, *_]:
                target, package = [script], python_entry.locate(function)[0]
            case [script, *_] if script.endswith(".py") and not script.startswith("-"):
                target, package = [script], ""
            case _:
                return None
        interpreter = find_program(fixed[0], launch.cwd, launch.env.get("PATH"))
        if not interpreter or _runs_own_code_at_start(interpreter, launch):
            return None
        return cls((interpreter, *fixed[1:first]), tuple(target), package)


def _runs_own_code_at_start(interpreter: str, launch: Launch) -> bool:
    """Whether it is a wrapper script, or has a start-up hook of the user's. Those must run in each trial."""
    folders = [launch.cwd / entry for entry in launch.env.get("PYTHONPATH", "").split(os.pathsep) if entry]
    theirs = [folder for folder in folders if not folder.is_relative_to(Path(__file__).parents[1])]
    with suppress(OSError), open(interpreter, "rb") as program:
        return program.read(4) != b"\x7fELF" or any(any(folder.glob("*customize*")) for folder in theirs)
    return True


class _Fork:
    """As much of a child process as `Process` uses."""

    stdin: asyncio.StreamWriter | None = None

    async def connect(self, stdin: int | None, output: int, errors: int, exit_code: int) -> None:
        """Use duplicates of these descriptors."""
        self._pipes: list[asyncio.BaseTransport] = []
        self.stdin = None if stdin is None else await pipe_writer(stdin)
        self.stdout = await self._reader(output, LONGEST_LINE if self.stdin else 2**16)
        self.stderr = await self._reader(errors)
        self._code = asyncio.create_task((await self._reader(exit_code)).read())
        # A descendant that escaped the supervisor may hold the pipes open for ever.
        self._code.add_done_callback(lambda task: task.get_loop().call_later(LAST_OUTPUT, self._close))

    async def wait(self) -> int:
        if not (code := await self._code):
            raise Unavailable("the warm process that trials are forked from has died. Try 'warm: false' under 'agent'")
        return int(code)

    async def _reader(self, descriptor: int, limit: int = 2**16) -> asyncio.StreamReader:
        reader, pipe = asyncio.StreamReader(limit), os.fdopen(os.dup(descriptor), "rb", 0)
        loop = asyncio.get_running_loop()
        self._pipes.append((await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe))[0])
        return reader

    def _close(self) -> None:
        for pipe in self._pipes:
            pipe.close()


@dataclass
class _ForkServer:
    process: Process
    requests: socket.socket
    # Has one byte, or none if this interpreter cannot serve.
    greeting: asyncio.Task[bytes]
    forks: list[Process] = field(default_factory=list)
    used: float = field(default_factory=time.monotonic)

    async def close(self) -> None:
        await self.process.stop()
        self.greeting.cancel()
        await asyncio.wait([self.greeting])
        self.requests.close()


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
        self, run: str, program: _Program, launch: Launch, *, stdin: bool, most_output: int | None
    ) -> Process | None:
        """Start `launch`, a `program` of the `run`, as `Process.start` would. Returns None if it cannot be forked."""
        names = {*launch.varying, *(name for name in launch.env if name.startswith("FAULTKEEP_"))} - _SHARED
        own = {name: value for name, value in launch.env.items() if name in names}
        confined = launch.isolation.confine(launch) if launch.isolation else launch
        if place := confined.env.get(JOIN):
            own[JOIN] = place
        # A fork can join namespaces, and no other kind of isolation.
        if (confined is not launch and not place) or not launch.cwd.is_dir():
            return None
        arguments = launch.command[len(program.python) + len(program.target) :]
        request = json.dumps({"arguments": arguments, "env": own}).encode()
        if len(request) > _LARGEST_REQUEST or b"\\u0000" in request or any(map(_READ_AT_START.fullmatch, own)):
            return None
        shared = Launch((), {name: value for name, value in launch.env.items() if name not in own}, launch.cwd)
        key = json.dumps([run, vars(program), str(launch.cwd), shared.env, sorted(own), stdin])
        async with self._lock:
            if key not in self._servers:
                self._servers[key] = await _start(shared, program, stdin=stdin, isolated=bool(place))
            server = self._servers[key]
            server.used = time.monotonic()
        await asyncio.wait([server.greeting], timeout=_START_TIMEOUT)
        if not (server.greeting.done() and server.greeting.result()):
            return None
        if forked := await _fork(server.requests, request, None if stdin else launch.input, most_output):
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


class WarmStarts:
    """Forks each Python program of one epoch, the first time that it starts.

    A restart or a second copy must not have the first one's hash seed, nor the ids that its libraries drew.
    """

    def __init__(self, servers: ForkServers, run: str) -> None:
        self._servers, self._run = servers, run
        self._started: set[_Program] = set()

    async def fork(self, launch: Launch, *, stdin: bool, most_output: int | None) -> Process | None:
        """Start `launch` as `Process.start` would. Returns None if it must start cold."""
        program = None if launcher.TRACE in launch.env else _Program.of(launch)
        if program is None or program in self._started:
            return None
        self._started.add(program)
        return await self._servers.fork(self._run, program, launch, stdin=stdin, most_output=most_output)


async def _start(shared: Launch, program: _Program, *, stdin: bool, isolated: bool) -> _ForkServer:
    """Start a fork server. It gets the same kind of `stdin` as its forks, since Python sets streams up by kind."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs, ExitStack() as failing:
        failing.callback(ours.close)
        settings = json.dumps({**vars(program), "user_namespace": user_namespace() if isolated else ""})
        command = [*program.python, _ENTRY, str(theirs.fileno()), settings]
        process = await Process.start(replace(shared, command=command), stdin=stdin, share=theirs.fileno())
        failing.pop_all()
    ours.setblocking(False)
    return _ForkServer(process, ours, asyncio.create_task(asyncio.get_running_loop().sock_recv(ours, 1)))


async def _fork(requests: socket.socket, request: bytes, input: str | None, most_output: int | None) -> Process | None:
    """Ask a fork server for a fork. With no `input`, the caller owns its standard input and output."""
    with ExitStack() as stack:

        def pipe() -> tuple[int, int]:
            for descriptor in (ends := os.pipe()):
                stack.callback(os.close, descriptor)
            return ends

        stdin, writer = pipe() if input is None else (stack.enter_context(input_file(input)), None)
        (watched, lifeline), outputs = pipe(), [pipe(), pipe(), pipe()]
        try:
            socket.send_fds(requests, [request], [stdin, *(theirs for _, theirs in outputs), watched])
        except OSError:
            return None
        await (fork := _Fork()).connect(writer, *(ours for ours, _ in outputs))
        return Process(fork, os.dup(lifeline), most_output, None if writer is None else os.dup(stdin))
