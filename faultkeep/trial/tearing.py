"""Cutting short the write that a killed agent made last to its own files."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice

from faultkeep.instrument.launcher import REPORT

# Each file takes two descriptors for as long as its trial lasts.
_MOST_FILES, _SAMPLE = 50, 1024
_FLAGS = os.O_NOFOLLOW | os.O_NONBLOCK


class ScratchFiles:
    """The files in `folder`, as they were at the agent's last two calls.

    They are held open, so that a file which was replaced by a rename cannot come back under its old inode.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._looks: list[tuple[ExitStack, dict[int, os.stat_result]]] = []

    def look(self) -> None:
        held, seen = ExitStack(), dict[int, os.stat_result]()
        for file, info in self._opened(held, os.O_RDONLY):
            # A database has a journal of its own, and cutting it would be no crash that it could meet.
            if b"\0" not in os.pread(file, _SAMPLE, 0):
                seen[info.st_ino] = info
        self._looks.append((held, seen))
        while self._looks[2:]:
            self._looks.pop(0)[0].close()

    def tear(self) -> bool:
        """Cut the latest write halfway, if that went into a text file which was already there."""
        before = self._looks[0][1] if self._looks[1:] else {}
        with ExitStack() as held:
            file, now = max(self._opened(held, os.O_WRONLY), key=lambda one: one[1].st_mtime_ns, default=(0, None))
            if not now or not (old := before.get(now.st_ino)) or not now.st_size:
                return False
            if (old.st_mtime_ns, old.st_size) == (now.st_mtime_ns, now.st_size):
                return False
            os.ftruncate(file, (now.st_size + old.st_size * (old.st_size < now.st_size)) // 2)
        return True

    def close(self) -> None:
        while self._looks:
            self._looks.pop()[0].close()

    def _opened(self, held: ExitStack, mode: int) -> Iterator[tuple[int, os.stat_result]]:
        """The agent's own regular files, or none if there are too many. A link may lead to one of the user's."""
        if any(islice((name for *_, files in os.walk(self._folder) for name in files), _MOST_FILES, None)):
            return
        with suppress(OSError):
            found = ((name, folder) for _, _, files, folder in os.fwalk(self._folder) for name in files)
            names = ((name, folder) for name, folder in found if name != REPORT)
            for name, folder in islice(names, _MOST_FILES):
                with suppress(OSError):
                    info = os.stat(name, dir_fd=folder, follow_symlinks=False)
                    if stat.S_ISREG(info.st_mode) and info.st_nlink == 1:
                        held.callback(os.close, file := os.open(name, mode | _FLAGS, dir_fd=folder))
                        if os.path.samestat(info, os.fstat(file)):
                            yield file, info
