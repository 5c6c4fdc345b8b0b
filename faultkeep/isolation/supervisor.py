"""Run a program, and see to it that nothing it starts is left behind.

    python -I -S supervisor.py LIFELINE PROGRAM [ARGUMENT ...]

LIFELINE is the descriptor of a pipe. When the last writer closes it, by choice or by dying, or when
the program ends, every descendant is killed. That includes those that left for a session of their own,
though outside Linux only while their parents live. A byte on the pipe sends SIGINT to the program's process
group, as Ctrl-C does. It runs once per process, so it imports little and nothing of Faultkeep's.

With FAULTKEEP_LINGER set, descendants that outlive the program get that many seconds to end. If there are any, the
last line of standard error is REPORT, the seconds waited, and 1 if some had to be killed or else 0.

With FAULTKEEP_JOIN set to `/proc/PID:FOLDER`, the program runs in the namespaces of that holder, in FOLDER.
"""

import os
import select
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
LINGER, REPORT = "FAULTKEEP_LINGER", b"\0lingered "
JOIN = "FAULTKEEP_JOIN"
_PR_CAPBSET_DROP, _CAPABILITY_VERSION = 24, 0x20080522
# What root keeps inside: power over files, user ids and its own processes, and none over mounts or the network.
_KEPT_CAPABILITIES = sum(1 << number for number in (0, 1, 3, 4, 5, 6, 7, 10, 31))


def adopt_orphans() -> None:
    """On Linux, become the parent of descendants whose own parent has exited."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def libc(function: str, *arguments: object) -> None:
    """Call `function` of the C library. Raises OSError."""
    import ctypes

    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), function)


def join(place: str, *, user: bool = True) -> int:
    """Move to the `place` that FAULTKEEP_JOIN names, and fork, since only a child gets a process id inside.

    Returns the child's id, and 0 in the child, which can no longer leave. Without `user`, we are in that namespace.
    """
    holder, _, folder = place.partition(":")
    names = ["user"] * user + ["net", "ipc", "pid_for_children", "mnt"]
    for descriptor in [os.open(f"{holder}/ns/{name}", os.O_RDONLY) for name in names]:
        libc("setns", descriptor, 0)
        os.close(descriptor)
    os.chdir(folder)
    if child := os.fork():
        return child
    import ctypes

    kept, library = 0 if os.getuid() else _KEPT_CAPABILITIES, ctypes.CDLL(None)
    for number in range(64):
        if not kept >> number & 1:
            library.prctl(_PR_CAPBSET_DROP, number, 0, 0, 0)
    libc("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION), (ctypes.c_uint32 * 6)(kept, kept))
    return 0


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else []):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, IndexError):
            continue
    return found


def _descendants(root: int) -> list[int]:
    """For systems with no subreaper, where a descendant can no longer be found once its parent is killed."""
    with os.popen("/bin/ps -A -o pid= -o ppid=") as listing:
        parents = {int(pid): int(parent) for pid, parent in map(str.split, listing)}
    found = [root]
    for ancestor in found:
        found += [pid for pid, parent in parents.items() if parent == ancestor]
    return found


def _kill(target: int, number: int = signal.SIGKILL) -> None:
    try:
        os.kill(target, number)
    except OSError:
        return


def reap(statuses: dict[int, int]) -> bool:
    """Collect the `statuses` of children that have exited, and return whether any are left."""
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return False
        if pid == 0:
            return True
        statuses[pid] = status


def _has_descendants(child: int, statuses: dict[int, int]) -> bool:
    """With no subreaper, only those that stayed in the program's process group are found."""
    if sys.platform == "linux":
        return reap(statuses)
    try:
        os.killpg(child, 0)
    except OSError:
        return False
    return True


def _wait_for_descendants(child: int, statuses: dict[int, int], seconds: float) -> bytes:
    """Wait until they have ended, the lifeline closes or `seconds` pass. Returns the report."""
    began = time.monotonic()
    while (left := _has_descendants(child, statuses)) and time.monotonic() - began < seconds:
        if select.select([0], [], [], 0.01)[0]:
            break
    return b"%s%.3f %d" % (REPORT, time.monotonic() - began, left)


def supervise(child: int, lifeline: int, linger: float = 0) -> int:
    """Wait for `child` to end or the lifeline to close, kill what is left, and return the child's exit code."""
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    # The program keeps standard input to itself, and select() takes only low descriptors.
    os.dup2(lifeline, 0)
    os.close(lifeline)
    statuses: dict[int, int] = {}
    while reap(statuses) and child not in statuses:
        ready = select.select([0, woken], [], [])[0]
        if 0 in ready and os.read(0, 1):
            _kill(-child, signal.SIGINT)
        elif 0 in ready or set(os.read(woken, 256)) != {signal.SIGCHLD}:
            break
    outlived = linger and child in statuses and _has_descendants(child, statuses)
    report = _wait_for_descendants(child, statuses, linger) if outlived else b""
    os.close(0)
    for pid in [] if sys.platform == "linux" or child in statuses else _descendants(child):
        _kill(pid)
    _kill(-child)
    deadline = time.monotonic() + 10
    while reap(statuses) and time.monotonic() < deadline:
        for pid in [*([] if child in statuses else [child]), *_children()]:
            _kill(pid)
        time.sleep(0.002)
    if report:
        os.write(2, report)
    return os.waitstatus_to_exitcode(statuses.get(child, signal.SIGKILL))


def main() -> None:
    lifeline, command = int(sys.argv[1]), sys.argv[2:]
    os.set_inheritable(lifeline, False)
    linger = float(os.environ.pop(LINGER, 0))
    try:
        if JOIN in os.environ and (inside := join(os.environ.pop(JOIN))):
            # The program keeps its input to itself.
            os.close(0)
            _exit_as(os.waitstatus_to_exitcode(os.waitpid(inside, 0)[1]))
        adopt_orphans()
        # Python ignores the first two, and a shell's background job the last.
        defaults = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT)
        child = os.posix_spawn(command[0], command, os.environ, setpgroup=0, setsigdef=defaults)
    except OSError as error:
        where = "" if error.filename in {None, command[0]} else f" ({error.filename})"
        print(f"cannot start {command[0]}: {error.strerror}{where}", file=sys.stderr)
        sys.exit(127)
    _exit_as(supervise(child, lifeline, linger))


def _exit_as(code: int) -> None:
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


if __name__ == "__main__":
    main()
