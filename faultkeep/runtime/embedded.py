"""The Temporal dev server that the commands of one home share."""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from faultkeep.core.data import parsed_object
from faultkeep.core.errors import FaultkeepError, Unavailable, require_format
from faultkeep.evidence.files import locked, try_lock, write_whole
from faultkeep.evidence.home import Home
from faultkeep.isolation.processes import free_port, supervised
from faultkeep.isolation.temporal_program import COMMON_OPTIONS, installed_temporal, server_variables, temporal_binary
from faultkeep.payloads.runs import EXPERIMENT_ATTRIBUTE, VERDICT_ATTRIBUTE

FORMAT = 1
SELECTS_A_SERVER = ("TEMPORAL_ADDRESS", "TEMPORAL_PROFILE", "TEMPORAL_CONFIG_FILE")
_START_TIMEOUT = 60
_RELAY = str(Path(__file__).with_name("relay.py"))
_TUNING = (
    *COMMON_OPTIONS,
    # A commit then survives a killed process, though a power cut may lose the last few.
    *("--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"),
    *("--dynamic-config-value", "system.enableActivityEagerExecution=true"),
    # Otherwise a run that has only just closed cannot be deleted for a minute or two.
    *("--dynamic-config-value", "history.transferProcessorEnsureCloseBeforeDelete=false"),
    *("--search-attribute", f"{EXPERIMENT_ATTRIBUTE}=Keyword", "--search-attribute", f"{VERDICT_ATTRIBUTE}=Keyword"),
)


@dataclass(frozen=True)
class DevServer:
    """`pid` and `born` identify the server's supervisor, whose pid may have been reused since."""

    port: int = 0
    ui_port: int = 0
    pid: int = 0
    born: float = 0

    @property
    def alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            return abs(process.create_time() - self.born) < 2 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


class Embedded:
    """The first command starts the server, and it stops when the last one has gone, however that one went.

    Every user holds a named pipe open, and the server's supervisor reads it: no writer left means stop.
    """

    def __init__(self, home: Home, say: Callable[[str], None]) -> None:
        self._home, self._folder, self._say = home, home.path / "temporal", say
        self._pipe: int | None = None
        self._children: list[subprocess.Popen[bytes]] = []
        self.server = DevServer()

    @contextmanager
    def head_start(self) -> Iterator[None]:
        """Start the server and be one of its users, without waiting for it. `running` reports any trouble.

        It then starts while the caller is still importing Temporal's SDK.
        """
        with ExitStack() as stack:
            if (binary := installed_temporal()) and not any(map(os.environ.get, SELECTS_A_SERVER)):
                with suppress(OSError, FaultkeepError):
                    self._home.create()
                    self._folder.mkdir(exist_ok=True)
                    with (self._folder / "start.lock").open("ab") as lock:
                        if try_lock(lock) and not self._read_state().alive:
                            users = stack.enter_context((self._folder / "users.lock").open("ab"))
                            try_lock(users, shared=True)
                            stack.callback(lambda: asyncio.run(self._leave(users)))
                            self._start(binary)
            yield

    @asynccontextmanager
    async def running(self) -> AsyncIterator[DevServer]:
        self._folder.mkdir(exist_ok=True)
        with (self._folder / "users.lock").open("ab") as users:
            try:
                async with locked(self._folder / "start.lock"):
                    try_lock(users, shared=True)
                    await self._join()
                yield self.server
            finally:
                await self._leave(users)

    async def _leave(self, users: IO[bytes]) -> None:
        async with locked(self._folder / "start.lock"):
            self._close_pipe()
            # The last user waits for the end, so that no process is left when its command returns.
            if try_lock(users):
                # Another user may have restarted it.
                with suppress(FaultkeepError):
                    self._read_state()
                await _until(lambda: not self.server.alive, 5)
            users.close()
        for child in self._children:
            # It may serve others after we are gone. Marking it done keeps Popen from warning of that.
            child.returncode = child.poll() or 0

    async def keep_up(self) -> None:
        """Start the server again, on the same ports, whenever it dies."""
        while True:
            await asyncio.sleep(0.25)
            if not self.server.alive:
                port = self.server.port
                self._say("The Temporal server has stopped. Starting it again.")
                await self.rejoin()
                if self.server.port != port:
                    raise Unavailable("the Temporal server had to move to another port")

    async def rejoin(self) -> None:
        async with locked(self._folder / "start.lock"):
            await self._join()

    def _read_state(self) -> DevServer:
        state_file = self._folder / "server.json"
        known = parsed_object(state_file.read_bytes()) if state_file.exists() else {}
        require_format(str(state_file), known.pop("format", FORMAT), FORMAT)
        self.server = DevServer(**known)
        return self.server

    async def _join(self) -> None:
        self._close_pipe()
        if self._read_state().alive:
            with suppress(OSError):
                self._pipe = os.open(self._folder / "lifeline", os.O_WRONLY | os.O_NONBLOCK)
        if self._pipe is not None:
            await asyncio.sleep(0.02)
            with suppress(OSError):
                if await self._ready():
                    return
            self._close_pipe()
        await _until(lambda: not self.server.alive, 15)
        self._start(await temporal_binary(self._say))
        if not await self._ready():
            log = self._folder / "server.log"
            log_tail = " ".join(log.read_text(errors="replace").split())[-400:]
            raise Unavailable(f"the Temporal server did not start: {log_tail or 'it said nothing'} (see {log})")

    def _start(self, binary: str) -> None:
        self._kill_orphan()
        pipe, log = self._folder / "lifeline", self._folder / "server.log"
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe, 0o600)
        watched = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        self._pipe = os.open(pipe, os.O_WRONLY)
        port, ui_port = free_port(self.server.port), free_port(self.server.ui_port)
        command = [sys.executable, "-I", "-S", _RELAY, str(port), str(ui_port), binary, "server", "start-dev"]
        command += ["--db-filename", str(self._folder / "temporal.db"), "--log-level", "error", *_TUNING]
        with log.open("wb") as output:
            child = subprocess.Popen(
                supervised(watched, command),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=server_variables(),
                pass_fds=[watched],
                start_new_session=True,
            )
        os.close(watched)
        self._children.append(child)
        self.server = DevServer(port, ui_port, child.pid, psutil.Process(child.pid).create_time())
        write_whole(self._folder / "server.json", json.dumps({"format": FORMAT, **vars(self.server)}).encode())

    def _kill_orphan(self) -> None:
        """A server whose supervisor was killed still holds the database, and two must never share it."""
        database = str(self._folder / "temporal.db")
        if self.server.port and free_port(self.server.port) != self.server.port:
            for process in psutil.process_iter(["cmdline"]):
                with suppress(psutil.Error):
                    if {"start-dev", database} <= set(process.info["cmdline"] or ()):
                        process.kill()
            time.sleep(0.2)

    async def _ready(self) -> bool:
        def is_ready() -> bool:
            # The server prints its address once its namespace and search attributes are in place.
            return self.server.alive and b"Server:" in (self._folder / "server.log").read_bytes()

        await _until(lambda: is_ready() or not self.server.alive, _START_TIMEOUT)
        return is_ready()

    def _close_pipe(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)
            self._pipe = None


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
