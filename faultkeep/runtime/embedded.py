"""The Temporal dev server that the commands of one home share."""

import asyncio
import json
import os
import subprocess
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import psutil

from faultkeep.core.data import parsed_object
from faultkeep.core.errors import Unavailable, require_format
from faultkeep.evidence.files import locked, try_lock, write_whole
from faultkeep.evidence.home import Home
from faultkeep.isolation.processes import free_port, supervised
from faultkeep.payloads.runs import EXPERIMENT_ATTRIBUTE, VERDICT_ATTRIBUTE
from faultkeep.runtime.binary import temporal_binary

FORMAT = 1
_PATIENCE = 60
_TUNING = (
    # A commit then survives a killed process, though a power cut may lose the last few.
    *("--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"),
    # By default the server looks for new tasks 20 times a second, which makes every step wait.
    *("--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000"),
    *("--dynamic-config-value", "system.enableActivityEagerExecution=true"),
    # A worker polls a queue of its own too, and spreading that over partitions only adds hops.
    *("--dynamic-config-value", "matching.numTaskqueueReadPartitions=1"),
    *("--dynamic-config-value", "matching.numTaskqueueWritePartitions=1"),
    # Otherwise a run that has only just closed cannot be deleted for a minute or two.
    *("--dynamic-config-value", "history.transferProcessorEnsureCloseBeforeDelete=false"),
    # The server would otherwise ask its makers for news of releases, and send them usage figures.
    *("--dynamic-config-value", "frontend.enableServerVersionCheck=false"),
    *("--search-attribute", f"{EXPERIMENT_ATTRIBUTE}=Keyword", "--search-attribute", f"{VERDICT_ATTRIBUTE}=Keyword"),
)
# Collecting garbage less often saves the server's time for some memory, up to a soft limit.
_SETTINGS = {"TEMPORAL_VERSION_CHECK_DISABLED": "1", "GOGC": "400", "GOMEMLIMIT": "1GiB"}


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
        self._folder, self._say = home.path / "temporal", say
        self._lifeline: int | None = None
        self._children: list[subprocess.Popen[bytes]] = []
        self.server = DevServer()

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
                async with locked(self._folder / "start.lock"):
                    self._let_go()
                    # The last user waits for the end, so that no process is left when its command returns.
                    if try_lock(users):
                        await self._until(lambda: not self.server.alive, 5)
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

    async def _join(self) -> None:
        self._let_go()
        pipe, note = self._folder / "lifeline", self._folder / "server.json"
        known = parsed_object(note.read_bytes()) if note.exists() else {}
        require_format(str(note), known.pop("format", FORMAT), FORMAT)
        self.server = DevServer(**known)
        if self.server.alive:
            with suppress(OSError):
                self._lifeline = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
                await asyncio.sleep(0.02)
                if await self._ready():
                    return
            self._let_go()
            await self._until(lambda: not self.server.alive, 15)
        self._end_orphan()
        await self._start(await temporal_binary(self._say))

    async def _start(self, binary: str) -> None:
        pipe, log = self._folder / "lifeline", self._folder / "server.log"
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe, 0o600)
        watched = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        self._lifeline = os.open(pipe, os.O_WRONLY)
        port, ui_port = free_port(self.server.port), free_port(self.server.ui_port)
        command = [binary, "server", "start-dev", "--ip", "127.0.0.1", "--port", str(port), "--ui-port", str(ui_port)]
        command += ["--db-filename", str(self._folder / "temporal.db"), "--log-level", "error", *_TUNING]
        environment = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
        with log.open("wb") as output:
            child = subprocess.Popen(
                supervised(watched, command),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**environment, **_SETTINGS},
                pass_fds=[watched],
                start_new_session=True,
            )
        os.close(watched)
        self._children.append(child)
        self.server = DevServer(port, ui_port, child.pid, psutil.Process(child.pid).create_time())
        write_whole(self._folder / "server.json", json.dumps({"format": FORMAT, **vars(self.server)}).encode())
        if not await self._ready():
            last_words = " ".join(log.read_text(errors="replace").split())[-400:]
            raise Unavailable(f"the Temporal server did not start: {last_words or 'it said nothing'} (see {log})")

    def _end_orphan(self) -> None:
        """A server whose supervisor was killed still holds the database, and two must never share it."""
        database = str(self._folder / "temporal.db")
        if self.server.port and free_port(self.server.port) != self.server.port:
            for process in psutil.process_iter(["cmdline"]):
                with suppress(psutil.Error):
                    if {"start-dev", database} <= set(process.info["cmdline"] or ()):
                        process.kill()
            time.sleep(0.2)

    async def _ready(self) -> bool:
        deadline = time.monotonic() + _PATIENCE
        while self.server.alive and time.monotonic() < deadline:
            # The server prints its address once its namespace and search attributes are in place.
            if b"Server:" in (self._folder / "server.log").read_bytes():
                return True
            await asyncio.sleep(0.02)
        return False

    def _let_go(self) -> None:
        if self._lifeline is not None:
            os.close(self._lifeline)
            self._lifeline = None

    @staticmethod
    async def _until(condition: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
