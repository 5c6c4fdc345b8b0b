"""A copy of a large file that is made only where it is needed."""

import os
import shutil
from pathlib import Path

from faultkeep.core.errors import Unavailable

# A multiple of every page size.
BLOCK = 1 << 16


class LazyCopy:
    """A copy of `source` at `path`. If it is `lazy`, it has holes until they are read, written or filled.

    Another reader of `path` finds zeros in a hole. `source` must stay as it is while there are any.
    """

    def __init__(self, source: Path, path: Path, *, lazy: bool) -> None:
        self.path, self._name = path, source.name
        self._source = source.open("rb", buffering=0) if lazy else None
        self._file = path.open("w+b", buffering=0) if lazy else shutil.copyfile(source, path).open("r+b", buffering=0)
        self._holes: set[int] = set()
        if self._source:
            self._status = os.fstat(self._source.fileno())
            self._file.truncate(self._status.st_size)
            self._holes = set(range(-(-self._status.st_size // BLOCK)))

    @property
    def has_holes(self) -> bool:
        return bool(self._holes)

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def block(self, start: int) -> bytes:
        """The block at `start`, which is not filled for this."""
        return self._original(start) if start // BLOCK in self._holes else os.pread(self._file.fileno(), BLOCK, start)

    def read(self, size: int, start: int) -> bytes:
        """Some bytes within one block."""
        self._fill(start // BLOCK)
        return os.pread(self._file.fileno(), size, start)

    def write(self, data: bytes, start: int) -> None:
        self._fill(start // BLOCK)
        os.pwrite(self._file.fileno(), data, start)

    def truncate(self, size: int) -> None:
        if size < self.size:
            self._fill(size // BLOCK)
            self._holes = {hole for hole in self._holes if hole < size // BLOCK}
        self._file.truncate(size)

    def fill(self) -> None:
        """Make the copy whole."""
        for hole in sorted(self._holes):
            self._fill(hole)

    def close(self) -> None:
        for file in filter(None, (self._source, self._file)):
            file.close()
        self.path.unlink(missing_ok=True)

    def _fill(self, index: int) -> None:
        if index in self._holes:
            os.pwrite(self._file.fileno(), self._original(index * BLOCK), index * BLOCK)
            self._holes.remove(index)

    def _original(self, start: int) -> bytes:
        assert self._source
        data, now = os.pread(self._source.fileno(), BLOCK, start), os.fstat(self._source.fileno())
        if (now.st_mtime_ns, now.st_size) != (self._status.st_mtime_ns, self._status.st_size):
            raise Unavailable(
                f"the real {self._name} was written during the trial, so the trial's changes cannot be told"
            )
        return data
