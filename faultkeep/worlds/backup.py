"""Backing up what is at a world's `at` for the length of a trial, and putting it back.

The backup lies beside the path, in `NAME.faultkeep`, so that any later run finds it whatever its FAULTKEEP_HOME:

    lock          held, and touched, by the process whose trial has the path
    original/     what was there. It appears and disappears by a rename, so while it exists it is whole, and is due back
    draft/        a copy that is being made or removed
    parked/       what the last trial made where nothing was. A service may hold it open, so the next trial gets it back
    found-TIME/   what was at the path after a kill, if anything wrote there since. Only the user removes it
"""

import asyncio
import filecmp
import logging
import os
import shutil
import sqlite3
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack, closing, suppress
from hashlib import sha256
from pathlib import Path
from typing import IO

from faultkeep.core.errors import Unavailable
from faultkeep.evidence.files import locked, try_lock
from faultkeep.evidence.home import Home
from faultkeep.experiment.worlds import World
from faultkeep.worlds.places import SIDECARS, fixed_path

_LOG = logging.getLogger(__name__)
_LOCK_WAIT, _TOUCH_INTERVAL = 10, 0.1


def put_back_abandoned(home: Home) -> None:
    """Put back every path that is listed in `home` and that no running process holds."""
    for entry in sorted((home.path / "backups").glob("*")):
        with suppress(OSError, Unavailable):
            backup = Backup(entry.readlink(), home)
            if not backup.folder.is_dir():
                entry.unlink()
            elif backup.lock():
                backup.release(abandoned=True)


class Backup:
    """The backup of `path`. It is listed in `home`, so that a later run can put it back after a kill."""

    def __init__(self, path: Path, home: Home) -> None:
        self.path, self.folder = path, path.with_name(f"{path.name}.faultkeep")
        self.original, self._draft, self._parked = (self.folder / name for name in ("original", "draft", "parked"))
        self._names = [path.name + suffix for suffix in ("", *SIDECARS)]
        self._index_entry = home.path / "backups" / sha256(os.fsencode(path)).hexdigest()[:16]
        self._lock: IO[bytes] | None = None
        self._saved = False

    def lock(self) -> bool:
        """Take the path, unless another trial has it. Raises Unavailable."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Its last holder may be removing the folder.
            with suppress(FileNotFoundError):
                file = (self.folder / "lock").open("ab")
                if try_lock(file) and os.fstat(file.fileno()).st_nlink:
                    self._lock = file
                else:
                    file.close()
        except OSError as error:
            raise self._backup_error(error) from error
        return self._lock is not None

    def save(self) -> None:
        """Make the backup, once that of a killed trial has been put back. Raises Unavailable."""
        try:
            (self.folder / ".gitignore").write_text("*\n")
            self._index_entry.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self._index_entry.symlink_to(self.path)
            self._recover()
            self._copy_to(self.original)
            self._saved = True
            if self._parked.exists() and not _existing(self.original, self._names):
                self._move(self._parked, self.path.parent)
            _remove(self._parked)
        except OSError as error:
            raise self._backup_error(error) from error

    def touch(self) -> None:
        """Record that the trial still runs, so that all writes up to now are its own."""
        with suppress(OSError):
            os.utime(self.folder / "lock")

    def release(self, *, abandoned: bool = False) -> None:
        """Put the original back and unlock; `abandoned` if its trial was killed. If that fails, the backup stays."""
        assert self._lock
        with self._lock:
            try:
                if abandoned:
                    self._recover()
                    _remove(self._parked)
                elif self._saved:
                    self._put_back()
                _remove(self._draft)
                left = {*os.listdir(self.folder)} - {"lock", ".gitignore"}
                if not left & {self.original.name, self._parked.name}:
                    self._index_entry.unlink(missing_ok=True)
                if not left:
                    for name in (".gitignore", "lock"):
                        (self.folder / name).unlink(missing_ok=True)
                    self.folder.rmdir()
            except OSError as error:
                if self.original.exists():
                    _LOG.error(
                        f"{self.path} could not be put back: {error}. What it held is safe in {self.original}. "
                        "The next run, resume or cancel tries again."
                    )

    def _recover(self) -> None:
        if not self.original.exists():
            return
        changed = max(_change_times(_existing(self.path.parent, self._names)), default=0)
        if changed >= (self.folder / "lock").stat().st_mtime_ns:
            self._copy_to(found := self.folder / f"found-{time.time_ns()}")
            _LOG.error(f"{self.path} may have been written since its trial stopped. What it held is now in {found}.")
        self._put_back()
        _LOG.error(f"{self.path} is again as it was before the interrupted trial.")

    def _copy_to(self, target: Path) -> None:
        _remove(self._draft)
        self._draft.mkdir()
        _mirror(self.path.parent, self._draft, self._names)
        self._draft.rename(target)
        _sync(self.folder)
        _sync(self.path.parent)

    def _put_back(self) -> None:
        # From here on a write may be the user's, as may one that follows a kill.
        os.utime(self.folder / "lock", (0, 0))
        if not _existing(self.original, self._names):
            _remove(self._parked)
            self._parked.mkdir()
            self._move(self.path.parent, self._parked)
        _mirror(self.original, self.path.parent, self._names)
        _remove(self._draft)
        self.original.rename(self._draft)
        _sync(self.folder)

    def _move(self, source: Path, target: Path) -> None:
        for path in _existing(source, self._names):
            path.rename(target / path.name)

    def _backup_error(self, error: OSError) -> Unavailable:
        return Unavailable(f"{self.path} cannot be backed up in {self.folder}, so no trial may overwrite it: {error}")


def _mirror(source: Path, target: Path, names: Iterable[str]) -> None:
    """Make these entries of `target` equal those of `source`, durably. An open file keeps its inode."""
    covered = set[str]()
    for name in sorted(names):
        old, new = source / name, target / name
        kind = _kind(old)
        if name in covered or kind not in (0, stat.S_IFLNK, stat.S_IFDIR, stat.S_IFREG):
            continue
        if kind == _kind(new) == stat.S_IFLNK and old.readlink() == new.readlink():
            continue
        # A socket or a pipe holds no data, and belongs to a running service.
        if not kind and _kind(new) in (stat.S_IFSOCK, stat.S_IFIFO):
            continue
        if kind != _kind(new) or kind == stat.S_IFLNK:
            _remove(new)
        if kind == stat.S_IFLNK:
            new.symlink_to(old.readlink())
        elif kind:
            status = old.stat()
            with suppress(OSError):
                new.chmod(new.stat().st_mode | (0o700 if kind == stat.S_IFDIR else 0o600))
            if kind == stat.S_IFDIR:
                new.mkdir(exist_ok=True)
                _mirror(old, new, {*os.listdir(old), *os.listdir(new)})
            elif _copy_database(old, new):
                covered |= {name + suffix for suffix in SIDECARS}
            elif not (new.exists() and _same_bytes(old, new)):
                shutil.copyfile(old, new)
                _sync(new)
            # Only a file's owner may set these.
            with suppress(PermissionError):
                os.chown(new, status.st_uid, status.st_gid)
            with suppress(PermissionError):
                shutil.copystat(old, new)
    _sync(target)


def _same_bytes(one: Path, other: Path) -> bool:
    filecmp.clear_cache()
    return filecmp.cmp(one, other, shallow=False)


def _copy_database(source: Path, target: Path) -> bool:
    """Copy through SQLite, which is safe under open connections. False if either is not a sound database."""
    with source.open("rb") as file:
        header = file.read(20)
    if not header.startswith(b"SQLite format 3\0"):
        return False
    deadline = time.monotonic() + _LOCK_WAIT

    def give_up_if_late(status: int, *_: int) -> None:
        if status != sqlite3.SQLITE_DONE and time.monotonic() > deadline:
            raise TimeoutError("another program keeps the database locked")

    for stale in SIDECARS * (not target.exists()):
        _remove(Path(f"{target}{stale}"))
    try:
        with closing(sqlite3.connect(source, timeout=0.1)) as old, closing(sqlite3.connect(target, timeout=0.1)) as new:
            # A copy never takes a database out of WAL mode. Nor can this, while another connection is open.
            if header[18:] == b"\1\1":
                with suppress(sqlite3.OperationalError):
                    new.execute("PRAGMA journal_mode = DELETE")
            old.backup(new, progress=give_up_if_late)
    except sqlite3.DatabaseError:
        return False
    return True


def _kind(path: Path) -> int:
    return stat.S_IFMT(path.lstat().st_mode) if os.path.lexists(path) else 0


def _existing(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / name for name in names if _kind(folder / name)]


def _change_times(paths: Iterable[Path]) -> Iterator[int]:
    for path in paths:
        yield path.lstat().st_ctime_ns
        if _kind(path) == stat.S_IFDIR:
            yield from _change_times(path.iterdir())


def _remove(path: Path) -> None:
    if _kind(path) != stat.S_IFDIR:
        path.unlink(missing_ok=True)
        return
    with suppress(PermissionError):
        path.chmod(0o700)
    for child in path.iterdir():
        _remove(child)
    path.rmdir()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


async def reserve(stack: AsyncExitStack, shared: Iterable[World], folder: Path) -> None:
    """Lock and back up the `at` of each `shared` world in `folder`, after other trials. `stack` puts it back."""
    worlds = sorted(shared, key=lambda world: (folder / str(world.at)).resolve())
    for address in sorted({str(world.at) for world in worlds if not fixed_path(world, folder)}):
        name = sha256(address.encode()).hexdigest()[:16]
        await stack.enter_async_context(locked(Path(tempfile.gettempdir(), f"faultkeep-{name}.lock")))
    held = set[Path]()
    for path in filter(None, (fixed_path(world, folder) for world in worlds)):
        # A symlink comes before its target, since a killed trial may have left it changed.
        for follow in (Path, Path.resolve):
            if (own := follow(path)) not in held:
                held.add(own)
                await _back_up(stack, Backup(own, Home.find()))


async def _back_up(stack: AsyncExitStack, backup: Backup) -> None:
    while not backup.lock():
        await asyncio.sleep(0.02)
    saving = asyncio.create_task(asyncio.to_thread(backup.save))

    async def release() -> None:
        await asyncio.wait([saving])
        await asyncio.to_thread(backup.release)

    async def keep_touching() -> None:
        while True:
            backup.touch()
            await asyncio.sleep(_TOUCH_INTERVAL)

    stack.push_async_callback(lambda: asyncio.shield(release()))
    await asyncio.shield(saving)
    stack.callback(asyncio.create_task(keep_touching()).cancel)
