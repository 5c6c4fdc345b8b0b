"""Landlock, by which the kernel denies a process all writes but those in some folders.

Its network rules know only TCP ports, so they can tell neither one host from another, nor the agent's own server from
a real one. They are not used: the monitor decides each connection by its address.
"""

import ctypes
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

# Before this version, of Linux 5.19, no file could be moved to another folder.
OLDEST = 2
_CREATE_RULESET, _ADD_RULE = 444, 445
_WRITE_FILE, _TRUNCATE, _SCOPE_SIGNAL = 1 << 1, 1 << 14, 1 << 1
# Removing, making and moving files and folders of every kind; and of those, making devices.
_CHANGE_FOLDER, _MAKE_DEVICE = 0x3FF0, 1 << 6 | 1 << 11


def version() -> int:
    """The version of this kernel's Landlock, or -1 if it has none."""
    return int(ctypes.CDLL(None).syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1))


@contextmanager
def ruleset(writable: Sequence[Path]) -> Iterator[int]:
    """A descriptor for rules that deny writes anywhere but in `writable`, and signals to processes outside."""
    libc, abi = ctypes.CDLL(None, use_errno=True), version()
    on_files = _WRITE_FILE | (_TRUNCATE if abi >= 3 else 0)
    handled = struct.pack("3Q", on_files | _CHANGE_FOLDER, 0, _SCOPE_SIGNAL if abi >= 6 else 0)
    if (rules := libc.syscall(_CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    try:
        for path in filter(os.path.exists, writable):
            place, rights = os.open(path, os.O_PATH), on_files | (_CHANGE_FOLDER & ~_MAKE_DEVICE) * path.is_dir()
            libc.syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", rights, place), 0)
            os.close(place)
        yield rules
    finally:
        os.close(rules)
