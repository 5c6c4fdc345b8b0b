"""Running users' checks where they can be stopped.

A thread cannot be stopped, and a regular expression holds the GIL until it is done. So a check with a user's code or
pattern in it runs in a fork, which needs no imports and sees the classes that were registered in code.
"""

import asyncio
import gc
import math
import os
import pickle
import select
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from typing import NoReturn, TypeVar, cast, get_args

from faultkeep.checks.base import Check
from faultkeep.core.errors import BadInput
from faultkeep.core.evidence import Exit
from faultkeep.core.settings import Pattern
from faultkeep.core.text import seconds
from faultkeep.core.verdict import Finding, undecided
from faultkeep.isolation import supervisor
from faultkeep.isolation.pauses import cpu_wait

T = TypeVar("T")
_SETTING, _DEFAULT = "FAULTKEEP_CHECK_TIMEOUT", "30"
_STOP = ContextVar[threading.Event]("stop")
_FORKING = threading.Lock()


async def stoppable(work: Callable[..., T], *arguments: object) -> T:
    """Call `work` with `arguments` in a thread. Cancelling kills its forks, and exiting does not wait for it."""
    stop, result = threading.Event(), Future[T]()

    def run() -> None:
        _STOP.set(stop)
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work(*arguments))
            except Exception as error:
                result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return await asyncio.wrap_future(result)
    finally:
        stop.set()


def run_check(check: Check, find: Callable[[], Finding]) -> Finding:
    """The result of `find`, which runs `check`. A user's check that takes too long or exits is undecided."""
    if not _runs_user_code(check):
        return find()
    limit, stop = _limit(), _STOP.get(threading.Event())
    (replies, reply), (watched, lifeline) = os.pipe(), os.pipe()
    with _FORKING, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if not (child := os.fork()):
            _supervise(find, reply, watched)
    os.close(reply)
    os.close(watched)
    began, received, late, waiting = time.monotonic(), bytearray(), False, select.poll()
    waiting.register(replies, select.POLLIN)
    try:
        while not (late or stop.is_set()):
            if not waiting.poll(100):
                pid = received.partition(b"\n")[0].decode() or child
                late = time.monotonic() - began - cpu_wait(pid) > limit
            elif chunk := os.read(replies, 2**16):
                received += chunk
            else:
                break
    finally:
        os.close(lifeline)
        os.close(replies)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with suppress(EOFError, pickle.UnpicklingError):
        return cast(Finding, pickle.loads(received.partition(b"\n")[2]))
    if late:
        return undecided(f"the check was stopped after {seconds(limit)}. To allow more seconds, set {_SETTING}")
    return undecided(f"the check itself failed: its process {Exit(code=code - 256 * (code > 127)).summary}")


def _runs_user_code(check: Check) -> bool:
    """Whether the check is a plugin, or has been given a regular expression."""

    def is_pattern(annotation: object) -> bool:
        return annotation is get_args(Pattern)[1] or any(map(is_pattern, get_args(annotation)))

    return not type(check).__module__.startswith("faultkeep.checks.") or any(
        getattr(check, name) and any(map(is_pattern, (field.annotation, *field.metadata)))
        for name, field in type(check).model_fields.items()
    )


def _limit() -> float:
    with suppress(ValueError):
        if 0 < (limit := float(os.environ.get(_SETTING) or _DEFAULT)) < math.inf:
            return limit
    raise BadInput(f"{_SETTING} must be a number of seconds above 0, such as {_DEFAULT}.")


def _supervise(find: Callable[[], Finding], reply: int, lifeline: int) -> NoReturn:
    """In the fork: fork again, to reply with a process id and a finding, and leave no process behind."""
    code = 1
    try:
        # The worker's locks, sockets and lifelines must not be held open, nor closed again by its garbage.
        gc.freeze()
        signal.set_wakeup_fd(-1)
        for name in map(int, os.listdir("/dev/fd")):
            if name > 2 and name not in (reply, lifeline):
                with suppress(OSError):
                    os.close(name)
        os.setsid()
        supervisor.adopt_orphans()
        if child := os.fork():
            code = supervisor.supervise(child, lifeline)
        else:
            os.setpgid(0, 0)
            os.write(reply, b"%d\n" % os.getpid())
            # Standard output belongs to the result.
            os.dup2(2, 1)
            with open(2, "w", buffering=1, closefd=False) as sys.stdout, open(reply, "wb") as pipe:
                sys.stderr = sys.stdout
                finding = find()
                pickle.dump(Finding(**{name: getattr(finding, name) for name in Finding.model_fields}), pipe)
            code = 0
    finally:
        os._exit(code % 256)
