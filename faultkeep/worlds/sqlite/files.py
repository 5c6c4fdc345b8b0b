"""Reading what was committed to a database from its files, with no lock: https://sqlite.org/fileformat2.html.

A reader's lock would make a writer fail with SQLITE_BUSY. So the files are read as they are, and read again if a
writer was at work meanwhile.
"""

import os
import shutil
import struct
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple

from faultkeep.evidence.files import is_settled
from faultkeep.worlds.base import Busy
from faultkeep.worlds.sqlite.lazy import BLOCK, LazyCopy
from faultkeep.worlds.sqlite.tables import connect

_PENDING_BYTE = 0x40000000
_LOCK_WAIT = 2


@dataclass
class Patch:
    """The new content of some pages, and the file's new length. It is the sum of `commits`, if that is known."""

    pages: dict[int, bytes]
    page_size: int
    length: int
    commits: int | None = 1


class _Position(NamedTuple):
    """How far a write-ahead log has been read. A log that starts again has a new header."""

    header: bytes = b""
    offset: int = 0
    checksum: tuple[int, ...] = ()


class _Stamp(NamedTuple):
    header: bytes = b""
    inode: int = 0
    length: int = 0
    modified: int = 0
    changed: int = 0


class DatabaseFiles:
    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        # Closing any descriptor of a file drops all of this process's locks on it, so this one stays open.
        self._file = path.open("rb", buffering=0)
        self._seen, self._position, self._settled = _Stamp(), _Position(), False

    def patches(self, mirror: LazyCopy, *, thorough: bool = False, copied: bool = False) -> list[Patch]:
        """The patches that bring `mirror` up to date, in order. The caller must apply them all. Raises Busy.

        A `thorough` call does not trust a write-ahead log. `copied` says that the mirror was just copied from it.
        """
        if copied:
            self._seen = self._stamp()
            self._settled = not _has_log(self._seen.header)
        deadline = time.monotonic() + _LOCK_WAIT
        while (found := self._read(mirror, thorough=thorough)) is None:
            if time.monotonic() > deadline:
                raise Busy(f"{self._path.name} is locked")
            time.sleep(0.002)
        return found

    def move_to(self, copy: Path) -> None:
        """Go on in `copy`, which was made of this database's files and may have been written since."""
        self._path, self._settled = copy, False
        self._seen = self._seen._replace(inode=self._stamp().inode)

    def close(self) -> None:
        self._file.close()

    def _read(self, mirror: LazyCopy, *, thorough: bool) -> list[Patch] | None:
        """None if a writer got in the way."""
        started, stamp, known = time.time_ns(), self._stamp(), self._position
        with self._beside("-wal") as log:
            header = log.read(32)
            same_log = bool(header) and header == known.header and stamp.inode == self._seen.inode
            if same_log and not thorough:
                commits, self._position = _commits(log, known)
                return commits
            if not (header or known.header) and self._settled and stamp == self._seen:
                return []
            if not header and self._locked():
                return None
            base = self._compare(mirror, stamp)
            commits, position = _commits(log, _Position(header))
        with self._beside("-wal") as log:
            if log.read(32) != header or (not header and self._locked()) or self._stamp() != stamp:
                return None
        base.commits = self._count(stamp, base)
        checkpointed = any(base.pages.get(number) == page for one in commits for number, page in one.pages.items())
        if commits and (same_log or checkpointed):
            # The file is no longer as it was before the first of these, so only their sum is sound.
            pages = {number: page for patch in (base, *commits) for number, page in patch.pages.items()}
            count = 0 if same_log and position == known else None
            base, commits = Patch(pages, commits[-1].page_size, commits[-1].length, count), []
        # With a log, only the file's time shows a write.
        self._settled = not _has_log(stamp.header) or is_settled(stamp.modified, started)
        self._seen, self._position = stamp, position
        return [base, *commits]

    def _count(self, stamp: _Stamp, patch: Patch) -> int | None:
        """How many commits the file itself has taken. Its change counter tells, unless they went through a log."""
        logged = _has_log(stamp.header), _has_log(self._seen.header)
        switched = logged[0] != logged[1] and patch.pages.keys() == {1}
        if (any(logged) and not switched) or stamp.inode != self._seen.inode:
            return None if patch.pages or (stamp != self._seen and not self._position.header) else 0
        count = int.from_bytes(stamp.header[24:28]) - int.from_bytes(self._seen.header[24:28])
        return count if count > 0 or not patch.pages else None

    def _compare(self, mirror: LazyCopy, stamp: _Stamp) -> Patch:
        with self._beside("-journal") as journal:
            if not stamp.length or not any(journal.read(1)):
                return _difference(self._file.fileno(), stamp.length, mirror)
            # A transaction is open, or its writer died. SQLite rolls it back in a copy.
            with TemporaryDirectory(dir=mirror.path.parent) as folder, Path(folder, "copy").open("w+b", 0) as copy:
                self._file.seek(0)
                shutil.copyfileobj(self._file, copy)
                journal.seek(0)
                Path(folder, "copy-journal").write_bytes(journal.read())
                if self._stamp() == stamp:
                    with closing(connect(Path(folder, "copy"))) as connection:
                        connection.execute("PRAGMA schema_version")
                return _difference(copy.fileno(), os.fstat(copy.fileno()).st_size, mirror)

    def _stamp(self) -> _Stamp:
        """Follows a file that was replaced. One that was deleted is an empty database."""
        try:
            status = self._path.stat()
            if not os.path.samestat(status, os.fstat(self._file.fileno())):
                old, self._file = self._file, self._path.open("rb", buffering=0)
                old.close()
        except FileNotFoundError:
            return _Stamp()
        header = os.pread(self._file.fileno(), 100, 0)
        return _Stamp(header, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def _locked(self) -> bool:
        """Whether another process holds the lock under which the file is written."""
        self._file.seek(_PENDING_BYTE)
        with suppress(BlockingIOError, PermissionError):
            os.lockf(self._file.fileno(), os.F_TEST, 1)
            return False
        return True

    def _beside(self, suffix: str) -> BinaryIO:
        try:
            return Path(f"{self._path}{suffix}").open("rb")
        except FileNotFoundError:
            return BytesIO()


def page_size(header: bytes) -> int:
    """The page size that a database's `header` gives."""
    size = int.from_bytes(header[16:18])
    return 65536 if size == 1 else max(size, 512)


def _has_log(header: bytes) -> bool:
    return header[18:19] == b"\2"


def _difference(descriptor: int, length: int, mirror: LazyCopy) -> Patch:
    size, pages = page_size(os.pread(descriptor, 100, 0)), {}
    for start in range(0, length, BLOCK):
        if (now := os.pread(descriptor, BLOCK, start)) != (was := mirror.block(start)):
            for at in range(0, len(now), size):
                if (page := now[at : at + size]) != was[at : at + size]:
                    pages[(start + at) // size + 1] = page
    return Patch(pages, size, length)


def _commits(log: BinaryIO, position: _Position) -> tuple[list[Patch], _Position]:
    """The whole transactions in a write-ahead log past `position`, and where the last one ends."""
    commits, pages, header = list[Patch](), {}, position.header
    for number, page, count, after in _frames(log, position) if len(header) == 32 else ():
        pages[number] = page
        if count:
            commits.append(Patch(pages, len(page), count * len(page)))
            pages, position = {}, after
    return commits, position


def _frames(log: BinaryIO, position: _Position) -> Iterator[tuple[int, bytes, int, _Position]]:
    """Each valid frame: its page's number and content, the database's size in pages if it commits, and its end."""
    header = position.header
    size, order = int.from_bytes(header[8:12]), ">" if header[3] & 1 else "<"
    first, second = position.checksum or struct.unpack(">II", header[24:])
    log.seek(position.offset or 32)
    while len(frame := log.read(24 + size)) == 24 + size and frame[8:16] == header[16:24]:
        for one, other in struct.iter_unpack(f"{order}II", frame[:8] + frame[24:]):
            first = (first + one + second) & 0xFFFFFFFF
            second = (second + other + first) & 0xFFFFFFFF
        number, count, *checksum = struct.unpack_from(">II8xII", frame)
        if checksum != [first, second]:
            return
        yield number, frame[24:], count, _Position(header, log.tell(), (first, second))
