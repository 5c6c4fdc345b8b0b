"""Telling a process that was paused from one that was only busy or starved.

A thread wakes ten times a second. When it wakes late, the kernel says why. Starved, it was runnable all the while,
which Linux counts. Kept from the GIL, it woke at every switch interval to ask again, and each time is a context
switch. Load also causes delays that neither explains, such as page faults and a hypervisor's. So what is left over
is a pause only if SIGCONT ended it, or if it was longer than any of those: a frozen container or virtual machine.
"""

import os
import resource
import signal
import sys
import threading
import time
from functools import cache
from pathlib import Path

_TICK = 0.1
# Seconds of unexplained delay that make a pause: with SIGCONT, and without.
_STOPPED, _FROZEN = 1.0, 4.0
_THREAD = getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)


def pauses() -> int:
    """How many times this process has been paused, between the first call and this one."""
    watch = _watch(os.getpid())
    while time.monotonic() - watch.woke > _STOPPED:
        time.sleep(0.001)
    return sum(lost > _FROZEN or any(began < at < ended for at in watch.continued) for began, ended, lost in watch.gaps)


def cpu_wait(process: int | str = "thread-self") -> float:
    """Seconds for which a process, or this thread, has waited for a processor. 0 where the system does not say."""
    try:
        return int(Path(f"/proc/{process}/schedstat").read_bytes().split()[1]) / 1e9
    except OSError:
        return 0


class _Watch:
    def __init__(self) -> None:
        self.woke = time.monotonic()
        self.gaps: list[tuple[float, float, float]] = []
        self.continued: list[float] = []
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGCONT) == signal.SIG_DFL:
            signal.signal(signal.SIGCONT, lambda *_: self.continued.append(time.monotonic()))
        threading.Thread(target=self._run, name="pauses", daemon=True).start()

    def _run(self) -> None:
        # Reading may itself have to wait, so a gap is held against readings from before and after it.
        counted = cpu_wait("self") > 0
        earlier = latest = _explained(counted)
        self.woke = time.monotonic()
        while True:
            time.sleep(_TICK)
            now, explained = time.monotonic(), _explained(counted)
            if (lost := now - self.woke - _TICK - (explained - earlier)) > _STOPPED:
                # The main thread may get to the signal after this one has woken.
                self.gaps.append((self.woke, now + _FROZEN, lost))
            self.woke, earlier, latest = now, latest, explained


def _explained(counted: bool) -> float:
    """Seconds that this thread has spent waiting for a processor or the GIL. Timed waits overshoot, hence the 2."""
    usage = resource.getrusage(_THREAD)
    asking = (usage.ru_nvcsw + usage.ru_nivcsw) * 2 * sys.getswitchinterval()
    # Where waiting for a processor is not counted, the work that the process got done stands in for it.
    return asking + (cpu_wait() if counted else 8 * time.process_time())


@cache
def _watch(pid: int) -> _Watch:
    """The watch of the process `pid`. A fork needs its own, since it inherits no threads."""
    return _Watch()
