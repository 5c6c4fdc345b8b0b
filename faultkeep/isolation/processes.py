"""Child processes that cannot outlive us."""

import asyncio
import errno
import os
import re
import selectors
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from faultkeep.core.errors import Unavailable
from faultkeep.core.evidence import Exit
from faultkeep.isolation.supervisor import REPORT

_SUPERVISOR = str(Path(__file__).with_name("supervisor.py"))
_KEPT_OUTPUT = 8192
LONGEST_LINE = 2**28
# How long output is still read after the supervisor has ended.
LAST_OUTPUT = 2.0


class Confiner(Protocol):
    """The part of `Isolation` that starting a program uses."""

    def confine(self, launch: "Launch") -> "Launch": ...

    def find_program(self, path: Path) -> str | None: ...


@dataclass(frozen=True)
class Launch:
    """How to start a program. `input` is its standard input, and `isolation` is what it starts inside.

    All trials of a run share the first `fixed_words` of the command, and the variables that are not `varying`.
    """

    command: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    input: str = ""
    isolation: Confiner | None = None
    fixed_words: int = 0
    varying: frozenset[str] = frozenset()


def installed_as_tool() -> bool:
    """Whether pipx or uv made this environment for Faultkeep alone, so that it has none of the agent's libraries."""
    return any(Path(sys.prefix, name).exists() for name in ("pipx_metadata.json", "uv-receipt.toml"))


def project_python(folder: Path) -> str:
    """The interpreter for the user's code in `folder`.

    That is our own, unless Faultkeep is installed as a tool. Then it is that of the active virtual environment,
    else of the nearest `.venv`, else the one on PATH. The examples that come with Faultkeep always get ours.
    """
    folder = folder.resolve()
    if not installed_as_tool() or folder.is_relative_to(Path(sys.prefix).resolve()):
        return sys.executable
    environments = [os.environ.get("VIRTUAL_ENV"), *(parent / ".venv" for parent in (folder, *folder.parents))]
    names = [*(f"{environment}/bin/python" for environment in environments if environment), "python", "python3"]
    return os.path.abspath(next(filter(None, map(shutil.which, names)), sys.executable))


def find_program(name: str, cwd: Path, path: str | None) -> str | None:
    """Where `name` is, as a shell in `cwd` would find it. Where there is no `python`, the project's stands in."""
    folders = [""] if os.sep in name else os.get_exec_path(None if path is None else {"PATH": path})
    found = next(filter(None, (shutil.which(cwd.absolute() / folder / name) for folder in folders)), None)
    return os.path.abspath(found) if found else project_python(cwd) if name in {"python", "python3"} else None


def resolve_command(launch: Launch) -> list[str]:
    """The command of `launch`, with the program's full path. Raises Unavailable if it is not found."""
    program = find_program(launch.command[0], launch.cwd, launch.env.get("PATH"))
    if program is None and launch.isolation:
        program = launch.isolation.find_program(launch.cwd / launch.command[0])
    if program is None:
        raise Unavailable(f"there is no program '{launch.command[0]}' on {socket.gethostname()}")
    return [program, *launch.command[1:]]


def _prepared(launch: Launch) -> Launch:
    """`launch` as it is really started: with the program's full path, and confined."""
    launch = replace(launch, command=resolve_command(launch))
    return launch.isolation.confine(launch) if launch.isolation else launch


def supervised(lifeline: int, command: Sequence[str]) -> list[str]:
    """`command` under the supervisor, which kills it when the pipe `lifeline` closes."""
    return [sys.executable, "-I", "-S", _SUPERVISOR, str(lifeline), *command]


def free_port(preferred: int = 0) -> int:
    """A loopback port that is free right now: `preferred`, if that is."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def reserve_port(stack: ExitStack | AsyncExitStack) -> int:
    """A free port that no other trial on this machine is given while `stack` lasts.

    The system may offer a port again until its program has bound it, and two trials would then share one service.
    The claim is a UDP socket with that number, which leaves the TCP port free and ends with our process.
    """
    claim = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    while True:
        try:
            claim.bind(("127.0.0.1", port := free_port()))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            return port


@contextmanager
def input_file(text: str) -> Iterator[int]:
    """The descriptor of a standard input that holds `text`. A file rather than a pipe, which would have to be fed."""
    if not text:
        with open(os.devnull, "r+b") as nothing:
            yield nothing.fileno()
        return
    with tempfile.TemporaryFile() as file:
        file.write(text.encode(errors="replace"))
        file.seek(0)
        yield file.fileno()


class Child(Protocol):
    """The part of `asyncio.subprocess.Process` that `Process` uses."""

    @property
    def stdin(self) -> asyncio.StreamWriter | None: ...

    @property
    def stdout(self) -> asyncio.StreamReader | None: ...

    @property
    def stderr(self) -> asyncio.StreamReader | None: ...

    async def wait(self) -> int: ...


class _Streams(asyncio.subprocess.SubprocessStreamProtocol):
    """Ends the output soon after the supervisor. A descendant that escaped it may hold the pipes open for ever."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._close = transport.close

    def process_exited(self) -> None:
        super().process_exited()
        asyncio.get_running_loop().call_later(LAST_OUTPUT, self._close)


async def pipe_writer(descriptor: int) -> asyncio.StreamWriter:
    """A writer on a duplicate of `descriptor`."""
    loop, pipe = asyncio.get_running_loop(), os.fdopen(os.dup(descriptor), "wb", 0)
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), pipe
    )
    return asyncio.StreamWriter(transport, protocol, None, loop)


class Process:
    """A program under a supervisor. With `stdin`, the caller owns standard input and output."""

    def __init__(self, child: Child, lifeline: int, most_output: int | None, stdin_reader: int | None = None) -> None:
        self.child, self._stdin_reader = child, stdin_reader
        self._lifeline: int | None = lifeline
        self._output_left = most_output
        self._output, self._errors = bytearray(), bytearray()
        self._flooded = False
        self._ended = asyncio.create_task(self._wait())

    @classmethod
    async def start(
        cls, launch: Launch, *, stdin: bool = False, most_output: int | None = None, share: int | None = None
    ) -> "Process":
        """Start `launch`. With `stdin` the caller owns its input and output. It inherits the descriptor `share`.

        It is stopped after `most_output` bytes of output. With no such limit, only the tail is kept.
        """
        name, launch, loop = launch.command[0], _prepared(launch), asyncio.get_running_loop()
        with ExitStack() as given, ExitStack() as failing:
            watched, lifeline = os.pipe()
            given.callback(os.close, watched)
            failing.callback(os.close, lifeline)
            stdin_reader = writer = None
            if stdin:
                stdin_reader, stdin_writer = os.pipe()
                given.callback(os.close, stdin_writer)
                failing.callback(os.close, stdin_reader)
                failing.callback((writer := await pipe_writer(stdin_writer)).close)
            try:
                transport, streams = await loop.subprocess_exec(
                    lambda: _Streams(LONGEST_LINE if stdin else 2**16, loop),
                    *supervised(watched, launch.command),
                    stdin=given.enter_context(input_file(launch.input)) if stdin_reader is None else stdin_reader,
                    env=launch.env,
                    cwd=launch.cwd,
                    pass_fds=[watched] if share is None else [watched, share],
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise Unavailable(f"cannot start {name}: {error}") from error
            failing.pop_all()
        child = asyncio.subprocess.Process(transport, streams, loop)
        child.stdin = writer
        return cls(child, lifeline, most_output, stdin_reader)

    @property
    def running(self) -> bool:
        return not self._ended.done()

    def has_read_input(self) -> bool:
        """Whether it has read all that was written to it. Only a pipe's reading end shows that on every system."""
        if self._stdin_reader is None:
            return False
        with selectors.DefaultSelector() as selector:
            selector.register(self._stdin_reader, selectors.EVENT_READ)
            return not selector.select(0)

    def on_exit(self, callback: Callable[[], object]) -> None:
        """Call `callback` when it has ended, before anyone who waits for that goes on."""
        self._ended.add_done_callback(lambda _: callback())

    async def exit(self) -> Exit:
        return await asyncio.shield(self._ended)

    async def stop(self) -> Exit:
        self._close_lifeline()
        return await self.exit()

    def interrupt(self, grace: float) -> None:
        """Send it SIGINT, as Ctrl-C does, and stop it if it is still running after `grace` seconds."""
        if self._lifeline is not None:
            with suppress(BrokenPipeError):
                os.write(self._lifeline, b".")
            asyncio.get_running_loop().call_later(grace, self._close_lifeline)

    def _close_lifeline(self) -> None:
        if self._lifeline is not None:
            os.close(self._lifeline)
            self._lifeline = None

    async def _wait(self) -> Exit:
        try:
            own_output = None if self.child.stdin else self.child.stdout
            await asyncio.gather(
                self._collect(own_output, self._output), self._collect(self.child.stderr, self._errors)
            )
            code = await self.child.wait()
        finally:
            self._close_lifeline()
            if self._stdin_reader is not None and self.child.stdin:
                self.child.stdin.close()
                os.close(self._stdin_reader)
                self._stdin_reader = None
        answer = self._output[:_KEPT_OUTPUT] if self._flooded else self._output
        report = re.search(REPORT + rb"(\d+\.\d+) ([01])$", self._errors)
        return Exit(
            code=code,
            answer=answer.decode(errors="replace").strip(),
            errors=self._errors[: report.start() if report else None].decode(errors="replace").strip(),
            flooded=self._flooded,
            lingered=float(report[1]) if report else 0,
            left_running=bool(report and report[2] == b"1"),
        )

    async def _collect(self, stream: asyncio.StreamReader | None, kept: bytearray) -> None:
        while stream and (chunk := await stream.read(2**16)):
            if self._flooded:
                continue
            kept += chunk
            if kept is self._errors or self._output_left is None:
                del kept[:-_KEPT_OUTPUT]
            if self._output_left is not None:
                self._output_left -= len(chunk)
                if self._output_left < 0:
                    self._flooded = True
                    self._close_lifeline()


async def run_to_end(launch: Launch, seconds: float, most_output: int | None = None) -> Exit:
    """Run `launch`, as `Process.start` does. Raises TimeoutError if it is still running after `seconds`."""
    return await wait_or_stop(await Process.start(launch, most_output=most_output), seconds)


async def wait_or_stop(process: Process, seconds: float) -> Exit:
    """Wait for `process` to exit. After `seconds`, stop it and raise TimeoutError."""
    try:
        return await asyncio.wait_for(process.exit(), seconds)
    finally:
        await process.stop()


class LineProcess:
    """A supervised program that replies to each line with a line. Its methods block."""

    def __init__(self, launch: Launch) -> None:
        launch = _prepared(launch)
        # A pipe would fill up between requests, when nobody reads it.
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        self._lines = self._socket.makefile("rb")
        self._lifeline, watched = socket.socketpair()
        with theirs, watched:
            self._child = subprocess.Popen(
                supervised(watched.fileno(), launch.command),
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._errors,
                env=launch.env,
                cwd=launch.cwd,
                pass_fds=[watched.fileno()],
                start_new_session=True,
            )

    def ask(self, line: str, seconds: float) -> str:
        """The reply to `line`. If none comes within `seconds`, stops the program and raises Unavailable."""
        try:
            with suppress(ConnectionError):
                self._socket.settimeout(seconds)
                self._socket.sendall(f"{line}\n".encode())
                if (answer := self._lines.readline()).endswith(b"\n"):
                    return answer.decode()
            code = self._child.wait(seconds)
            self._errors.seek(max(self._errors.seek(0, os.SEEK_END) - _KEPT_OUTPUT, 0))
            why = Exit(code=code, errors=self._errors.read().decode(errors="replace")).summary
        except (TimeoutError, subprocess.TimeoutExpired):
            why = f"gave no answer in {seconds:g}s"
        except (OSError, ValueError):
            why = "has been stopped"
        self.stop()
        raise Unavailable(why)

    def stop(self) -> None:
        self._lifeline.close()
        self._child.wait()
        for held in (self._lines, self._socket, self._errors):
            held.close()
