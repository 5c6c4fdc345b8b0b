"""Where the processor's time went while a command ran. The machine must be otherwise idle."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil


@dataclass
class Usage:
    """Processor seconds: of the Temporal `server` below the command, its `own`, and the whole `machine`'s.

    `memory` is the peak of its own process, in MiB.
    """

    server: float = 0
    own: float = 0
    machine: float = 0
    cores: float = 0
    memory: float = 0

    def share_of_others(self, sdk: float = 0) -> float:
        """The share of the time that other processes took, plus the `sdk` seconds that any worker needs."""
        return 1 - (self.own - sdk) / self.machine

    @property
    def cells(self) -> list[str]:
        return [f"{one:.1f}" for one in (self.server, self.own, self.machine - self.server - self.own, self.cores)]


@contextmanager
def watched(pid: int) -> Iterator[Usage]:
    usage, over, command = Usage(), threading.Event(), psutil.Process(pid)

    def sample() -> None:
        server, before = None, 0.0
        while not over.wait(0.1 if server else 0.3):
            with suppress(psutil.Error):
                usage.own = max(usage.own, _seconds(command))
                usage.memory = max(usage.memory, command.memory_info().rss / 2**20)
                if server:
                    usage.server = _seconds(server) - before
                elif time.time() - began < 10:
                    server = next((one for one in command.children(True) if "start-dev" in one.cmdline()[:3]), None)
                    before = _seconds(server) if server and pid == os.getpid() else 0

    began, busy = time.time(), _busy()
    (sampling := threading.Thread(target=sample)).start()
    try:
        yield usage
    finally:
        over.set()
        usage.machine = _busy() - busy
        usage.cores = usage.machine / (time.time() - began)
        sampling.join()


def _seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def _busy() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.irq + times.softirq
