"""Telling a process that was paused from one that was only busy or starved.

A thread wakes ten times a second. When it wakes late, the kernel says why. Starved, it was runnable all the while,
which Linux counts. Kept from the GIL, it woke at every switch interval to ask again, and each time is a context
switch. Lateness that neither explains was a pause: a stop signal, a frozen container, a suspended virtual machine.
"""

import os
import resource
import sys
import threading
import time
from functools import cache
from pathlib import Path

_TICK, _LONGEST_PAUSE = 0.1, 1.0
_THREAD = getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)


def pauses() -> int:
    """How many times this process has been paused for over a second, between the first call and this one."""
    watch = _watch(os.getpid())
    while time.monotonic() - watch.woke > _LONGEST_PAUSE:
        time.sleep(0.001)
    return watch.pauses


def cpu_wait(process: int | str = "thread-self") -> float:
    """Seconds for which a process, or this thread, has waited for a processor. 0 where the system does not say."""
    try:
        return int(Path(f"/proc/{process}/schedstat").read_bytes().split()[1]) / 1e9
    except OSError:
        return 0


class _Watch:
    def __init__(self) -> None:
        self.pauses, self.woke = 0, time.monotonic()
        threading.Thread(target=self._run, name="pauses", daemon=True).start()

    def _run(self) -> None:
        # Reading may itself have to wait, so a gap is held against readings from before and after it.
        earlier = latest = _explained()
        self.woke = time.monotonic()
        while True:
            time.sleep(_TICK)
            now, explained = time.monotonic(), _explained()
            self.pauses += now - self.woke - (explained - earlier) > _TICK + _LONGEST_PAUSE
            self.woke, earlier, latest = now, latest, explained


def _explained() -> float:
    """Seconds that this thread has spent waiting for a processor or the GIL. Timed waits overshoot, hence the 2."""
    waited, usage = cpu_wait(), resource.getrusage(_THREAD)
    asking = (usage.ru_nvcsw + usage.ru_nivcsw) * 2 * sys.getswitchinterval()
    # Where waiting for a processor is not counted, the work that the process got done stands in for it.
    return asking + (waited or 8 * time.process_time())


@cache
def _watch(pid: int) -> _Watch:
    """One for each `pid`, since a fork has no threads."""
    return _Watch()
