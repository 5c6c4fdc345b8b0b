"""Seccomp's user notification: a filter that holds some system calls of a process until we have answered them."""

import errno
import fcntl
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from faultkeep.isolation.monitor_entry import HANDOVER_FLAGS

# What a call does to a path: it opens it to write, makes it, removes it, replaces it, or changes it where it is.
Use = Literal["open", "make", "remove", "replace", "change"]
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_ALLOW, _NOTIFY, _ERRNO = 0x7FFF0000, 0x7FC00000, 0x50000
_LOAD, _EQUAL, _AT_LEAST, _ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_SET_DUMPABLE, _NO_FOLLOW, _X32 = 4, 0x100, 0x40000000


class Operand(NamedTuple):
    """Which arguments hold a folder's descriptor, a path from there, and flags. `follows` is about a last link."""

    use: Use
    folder: int | None
    path: int | None
    follows: bool = False
    flags: int | None = None


_PATH, _LINK, _OPENED = Operand("change", None, 0, True), Operand("change", None, 0), Operand("change", 0, None)
_RENAME_AT = (Operand("remove", 0, 1), Operand("replace", 2, 3))
# Each call's number on x86-64 and on arm64, and the paths that it writes.
_CALLS: dict[str, tuple[int, int | None, *tuple[Operand, ...]]] = {
    "open": (2, None, Operand("open", None, 0, True, 1)),
    "openat": (257, 56, Operand("open", 0, 1, True, 2)),
    "openat2": (437, 437, Operand("open", 0, 1, True, 2)),
    "creat": (85, None, Operand("replace", None, 0, True)),
    "mkdir": (83, None, Operand("make", None, 0)),
    "mkdirat": (258, 34, Operand("make", 0, 1)),
    "mknod": (133, None, Operand("make", None, 0)),
    "mknodat": (259, 33, Operand("make", 0, 1)),
    "link": (86, None, Operand("make", None, 1)),
    "linkat": (265, 37, Operand("make", 2, 3)),
    "symlink": (88, None, Operand("make", None, 1)),
    "symlinkat": (266, 36, Operand("make", 1, 2)),
    "rmdir": (84, None, Operand("remove", None, 0)),
    "unlink": (87, None, Operand("remove", None, 0)),
    "unlinkat": (263, 35, Operand("remove", 0, 1)),
    "rename": (82, None, Operand("remove", None, 0), Operand("replace", None, 1)),
    "renameat": (264, 38, *_RENAME_AT),
    "renameat2": (316, 276, *_RENAME_AT),
    "truncate": (76, 45, _PATH),
    "chmod": (90, None, _PATH),
    "fchmod": (91, 52, _OPENED),
    "fchmodat": (268, 53, Operand("change", 0, 1, True)),
    "fchmodat2": (452, 452, Operand("change", 0, 1, True, 3)),
    "chown": (92, None, _PATH),
    "lchown": (94, None, _LINK),
    "fchown": (93, 55, _OPENED),
    "fchownat": (260, 54, Operand("change", 0, 1, True, 4)),
    "utime": (132, None, _PATH),
    "utimes": (235, None, _PATH),
    "futimesat": (261, None, Operand("change", 0, 1, True)),
    "utimensat": (280, 88, Operand("change", 0, 1, True, 3)),
    "setxattr": (188, 5, _PATH),
    "lsetxattr": (189, 6, _LINK),
    "fsetxattr": (190, 7, _OPENED),
    "setxattrat": (463, 463, Operand("change", 0, 1, True, 2)),
    "removexattr": (197, 14, _PATH),
    "lremovexattr": (198, 15, _LINK),
    "fremovexattr": (199, 16, _OPENED),
    "removexattrat": (466, 466, Operand("change", 0, 1, True, 2)),
    "file_setattr": (469, 469, Operand("change", 0, 1, True, 4)),
    "bind": (49, 200),
    "listen": (50, 201),
    "connect": (42, 203),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "prctl": (157, 167),
    "io_uring_setup": (425, 425),
}
_MACHINE = os.uname().machine
SUPPORTED = _MACHINE in _ARCHITECTURES
_NAMES = {number: name for name, row in _CALLS.items() if (number := row[1] if _MACHINE == "aarch64" else row[0])}


def program() -> bytes:
    """The filter. It fails every call of a 32-bit program, whose numbers are others."""

    def argument(index: int) -> tuple[int, int, int, int]:
        return _LOAD, 0, 0, 16 + 8 * index

    allow, notify, missing = ((_RETURN, 0, 0, action) for action in (_ALLOW, _NOTIFY, _ERRNO | errno.ENOSYS))
    rules = {
        "open": [argument(1), (_ANY_BIT, 0, 1, WRITING), notify, allow],
        "openat": [argument(2), (_ANY_BIT, 0, 1, WRITING), notify, allow],
        "sendto": [argument(5), (_EQUAL, 1, 0, 0), notify, allow],
        "sendmsg": [argument(2), (_EQUAL, 1, 0, HANDOVER_FLAGS), notify, allow],
        # We could not read the arguments of a process that had hidden its memory, so it is only told that it has.
        "prctl": [argument(0), (_EQUAL, 0, 1, _SET_DUMPABLE), (_RETURN, 0, 0, _ERRNO), allow],
        # Its operations are no system calls. Programs do without it, as on the many machines that turn it off.
        "io_uring_setup": [missing],
    }
    steps = [(_LOAD, 0, 0, 4), (_EQUAL, 1, 0, _ARCHITECTURES[_MACHINE]), missing]
    steps += [(_LOAD, 0, 0, 0), (_AT_LEAST, 0, 1, _X32), missing]
    for number, name in _NAMES.items():
        rule = rules.get(name, [notify])
        steps += [(_EQUAL, 0, len(rule), number), *rule]
    return b"".join(struct.pack("HBBI", *step) for step in (*steps, allow))


class Write(NamedTuple):
    """`path` leads through /proc to the place as the caller has it. `creates` is whether it need not exist."""

    use: Use
    path: str
    follows: bool
    creates: bool


@dataclass(frozen=True)
class SystemCall:
    """A system call that waits for our answer. Reading about it raises OSError if its process has gone."""

    listener: int
    id: int
    pid: int
    name: str
    arguments: tuple[int, ...]

    @classmethod
    def receive(cls, listener: int) -> "SystemCall":
        fcntl.ioctl(listener, _RECEIVE, notice := bytearray(80))
        identity, pid, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", notice)
        return cls(listener, identity, pid, _NAMES[number], tuple(arguments))

    def answer(self, error: int | None) -> None:
        """Let the kernel carry it out if `error` is None. Otherwise it returns that error, or success for 0."""
        fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", self.id, 0, -(error or 0), error is None))

    def replace_socket(self, descriptor: int) -> None:
        """Put our `descriptor` in the place of the call's first argument, blocking and inherited as that was."""
        with open(f"/proc/{self.pid}/fdinfo/{self.descriptor(0)}") as about:
            flags = next(int(line.split()[1], 8) for line in about if line.startswith("flags:"))
        os.set_blocking(descriptor, not flags & os.O_NONBLOCK)
        request = struct.pack("QIIII", self.id, 1, descriptor, self.descriptor(0), flags & os.O_CLOEXEC)
        fcntl.ioctl(self.listener, _ADD_DESCRIPTOR, request)

    def descriptor(self, index: int) -> int:
        return int.from_bytes(self.arguments[index].to_bytes(8)[4:], signed=True)

    def opened(self, index: int) -> str:
        """The path in /proc of the descriptor that argument `index` holds."""
        return f"/proc/{self.pid}/cwd" if (number := self.descriptor(index)) < 0 else f"/proc/{self.pid}/fd/{number}"

    def read(self, address: int, size: int) -> bytes:
        """Up to `size` bytes of the caller's memory."""
        memory = os.open(f"/proc/{self.pid}/mem", os.O_RDONLY)
        try:
            # On arm64 the top byte may be a tag.
            return os.pread(memory, size, address & (2**56 - 1))
        finally:
            os.close(memory)

    def locate(self, path: str, folder: int | None = None) -> str:
        """The caller's `path` as we can reach it. It starts from the descriptor in argument `folder`, if relative."""
        own = f"/proc/{self.pid}"
        streams = {f"/dev/std{name}": f"{own}/fd/{number}" for number, name in enumerate(("in", "out", "err"))}
        for alias, real in {"/proc/self": own, "/proc/thread-self": own, "/dev/fd": f"{own}/fd", **streams}.items():
            if f"{path}/".startswith(f"{alias}/"):
                return real + path.removeprefix(alias)
        if path.startswith("/"):
            return f"{own}/root{path}"
        return f"{own + '/cwd' if folder is None else self.opened(folder)}/{path}".rstrip("/")

    def writes(self) -> Iterator[Write]:
        for use, folder, at, follows, flags_at in _CALLS[self.name][2:]:
            flags = 0 if flags_at is None else self.arguments[flags_at]
            flags = struct.unpack("Q", self.read(flags, 8))[0] if self.name == "openat2" else flags
            if use == "open" and not flags & WRITING:
                continue
            pointer = 0 if at is None else self.arguments[at]
            path = os.fsdecode(self.read(pointer, 4096).partition(b"\0")[0]) if pointer else ""
            if use == "open" and flags & os.O_CREAT and flags & os.O_EXCL:
                use, follows = "make", False
            follows = follows and not flags & (os.O_NOFOLLOW if use == "open" else _NO_FOLLOW)
            creates = use in {"make", "replace"} or (use == "open" and bool(flags & os.O_CREAT))
            if path or use == "change":
                yield Write(use, self.locate(path, folder), follows or not path, creates)

    def addresses(self) -> Iterator[bytes]:
        """The socket addresses that it names, each as a `sockaddr`."""
        arguments = self.arguments
        if self.name in {"sendmsg", "sendmmsg"}:
            count = min(self.descriptor(2), 1024) if self.name == "sendmmsg" else 1
            places = [struct.unpack("QI", self.read(arguments[1] + 64 * one, 12)) for one in range(count)]
        else:
            places = {"bind": [arguments[1:3]], "connect": [arguments[1:3]], "sendto": [arguments[4:6]]}.get(
                self.name, []
            )
        return (self.read(pointer, min(size & 0xFFFFFFFF, 128)) for pointer, size in places if pointer and size)
