"""Own the namespaces of one epoch, which its processes join.

    python -I -S holder.py

Standard input is a socket. Each line on it is a request, `[NAME, ARGUMENT, ...]` in JSON, for a function of this file.
The reply is `.`, perhaps with a descriptor, or else the error. After `enter`, the requests are served by process 1 of
the new namespaces. When the socket closes it exits, and the kernel kills all that is left inside.
A worker starts one of these, and has it `spawn` the others. It imports little and nothing of Faultkeep's.
"""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import signal
import socket
import stat
import struct
from collections.abc import Callable
from contextlib import suppress

_NEWNS, _NEWIPC, _NEWUSER, _NEWPID, _NEWNET = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_NOSUID, _NODEV, _NOEXEC, _BIND, _RECURSIVE, _PRIVATE = 2, 4, 8, 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _DETACH = 442, -100, 0x8000, 2
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {"fd": "/proc/self/fd", "ptmx": "pts/ptmx"} | {
    name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))
}
# Root can change the machine through these, with no capability.
_KERNEL_SETTINGS = ("sys", "sysrq-trigger", "irq", "bus")
_LIBC = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: str | int | bytes | None, about: str = "") -> None:
    words = [
        os.fsencode(one) if isinstance(one, str) else ctypes.c_long(one) if isinstance(one, int) else one
        for one in arguments
    ]
    if getattr(_LIBC, function)(*words) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), about or function)


def _mount(source: str, target: str, kind: str | None, flags: int = 0, options: str | None = None) -> None:
    _call("mount", source, target, kind, flags, options, about=f"mounting {source}")


def _read_only(path: str, flags: int = _AT_RECURSIVE) -> None:
    _call("syscall", _MOUNT_SETATTR, _AT_FDCWD, path, flags, struct.pack("4Q", 1, 0, 0, 0), 32, about="mount_setattr")


def bind(source: str, target: str, writable: bool = False) -> None:
    """Show `source` at `target`, which is made if it is not there."""
    if stat.S_ISDIR(os.stat(source).st_mode):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.close(os.open(target, os.O_CREAT, 0o600))
    _mount(source, target, None, _BIND | _RECURSIVE)
    if not writable:
        _read_only(target)


def _empty(target: str) -> None:
    os.makedirs(target, exist_ok=True)
    _mount("tmpfs", target, "tmpfs", _NOSUID | _NODEV)


def _overlay(target: str, lowers: list[str], upper: str, work: str) -> None:
    os.makedirs(target, exist_ok=True)
    # By descriptor, since a path may hold the commas and colons of the options.
    opened = [os.open(path, os.O_PATH) for path in (upper, work, *lowers)]
    upper, work, *lowers = (f"/proc/self/fd/{number}" for number in opened)
    try:
        # Without `volatile`, unmounting would flush the whole disk.
        options = f"lowerdir={':'.join(lowers)},upperdir={upper},workdir={work},userxattr,volatile"
        _mount("overlay", target, "overlay", 0, options)
    finally:
        for number in opened:
            os.close(number)


def _try_overlay(target: str, lowers: list[str], upper: str, work: str) -> None:
    """An overlay; or, on a file system that cannot lie under one, a read-only mount; or else an empty one."""
    try:
        _overlay(target, lowers, upper, work)
    except OSError:
        _try_bind(target, lowers[-1])


def _try_bind(target: str, source: str) -> None:
    try:
        bind(source, target)
    except OSError as error:
        if error.filename == "mount_setattr":
            raise
        # Nobody looks for writes under a mount point.
        if os.path.isdir(target):
            _empty(target)
            _read_only(target)


def _mount_dev_and_proc(root: str) -> None:
    _empty(devices := f"{root}/dev")
    for name in _DEVICES:
        with suppress(OSError):
            bind(f"/dev/{name}", f"{devices}/{name}", writable=True)
    for name, target in _DEVICE_LINKS.items():
        os.symlink(target, f"{devices}/{name}")
    for folder in ("dev/shm", "dev/pts", "proc"):
        os.makedirs(f"{root}/{folder}", exist_ok=True)
    os.chmod(f"{devices}/shm", 0o1777)
    _mount("devpts", f"{devices}/pts", "devpts", _NOSUID | _NOEXEC, "newinstance,ptmxmode=0666")
    _mount("proc", f"{root}/proc", "proc", _NOSUID | _NODEV | _NOEXEC)
    for path in (f"{root}/proc/{name}" for name in _KERNEL_SETTINGS):
        if not os.getuid() and os.path.exists(path):
            bind(path, path)


def spawn() -> int:
    """Fork another holder, and return its socket. Its process id is sent first, and is not reused until `reap`."""
    ours, theirs = socket.socketpair()
    if child := os.fork():
        theirs.sendall(struct.pack("i", child))
        theirs.close()
        return ours.detach()
    try:
        ours.close()
        os.dup2(theirs.fileno(), 0)
        theirs.close()
        os.setsid()
        main()
    finally:
        os._exit(1)


def reap(child: int) -> None:
    """Collect a holder that has exited."""
    os.waitpid(child, os.WNOHANG)


def new_user_namespace() -> None:
    """Move to a new user namespace. The caller then writes its id maps."""
    _call("unshare", _NEWUSER)


def join(path: str) -> None:
    """Move into the namespace at `path`."""
    with open(path, "rb") as namespace:
        _call("setns", namespace.fileno(), 0)


def enter(root: str, sealed: bool, own_network: bool, mounts: list[list[str]]) -> None:
    """Make the namespaces, with the folder `root` as their root. Each of `mounts` is `[KIND, PATH, ARGUMENT, ...]`.

    A `sealed` root starts empty, and is read-only.
    """
    _call("unshare", _NEWNS | _NEWIPC | _NEWPID | _NEWNET * own_network)
    if first := os.fork():
        # The socket stays open, so that its end shows that nothing is left inside.
        os.waitpid(first, 0)
        os._exit(0)
    # The kernel then reaps orphans.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    _mount("none", "/", None, _RECURSIVE | _PRIVATE)
    if sealed:
        _empty(root)
    else:
        bind(root, root, writable=True)
    _mount_dev_and_proc(root)
    for kind, path, *arguments in mounts:
        _KINDS[kind](root + path, *arguments)
    os.chdir(root)
    _call("syscall", _PIVOT_ROOT[os.uname().machine], ".", ".", about="pivot_root")
    _call("umount2", ".", _DETACH)
    os.chdir("/")
    if sealed:
        _read_only("/", 0)


def cut_off_writes_and_network(user_namespace: str) -> None:
    """For a fork server: give up the network and all writing, but not the right to join a holder."""
    join(user_namespace)
    _call("unshare", _NEWNS | _NEWNET)
    _read_only("/")


def memory_file() -> int:
    """For a fork server, which can write no other file. Not every build of Python has `os.memfd_create`."""
    return int(_LIBC.memfd_create(b"output", 0))


def make_socket(family: int, kind: int, protocol: int) -> int:
    return socket.socket(family, kind, protocol).detach()


# Not every C library has a function for it.
_PIVOT_ROOT = {"x86_64": 155, "aarch64": 41, "riscv64": 41, "ppc64le": 203, "s390x": 217}
_KINDS: dict[str, Callable[..., object]] = {
    "overlay": _overlay,
    "try overlay": _try_overlay,
    "try read": _try_bind,
    "read": lambda target, source: bind(source, target),
    "write": lambda target, source: bind(source, target, writable=True),
    "empty": _empty,
    "mode": os.chmod,
}


def main() -> None:
    channel = socket.socket(fileno=0)
    for line in channel.makefile("rb"):
        name, *arguments = json.loads(line)
        try:
            descriptor = globals()[name](*arguments)
        except Exception as error:
            channel.sendall(f"{error}".encode(errors="replace"))
            continue
        socket.send_fds(channel, [b"."], [] if descriptor is None else [descriptor])
        if descriptor is not None:
            os.close(descriptor)
    os._exit(0)


if __name__ == "__main__":
    main()
