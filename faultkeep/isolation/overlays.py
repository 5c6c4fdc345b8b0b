"""The file system of an epoch: the whole machine at its own paths, with every write caught in a layer of ours.

Each folder is the lower layer of an overlay. That keeps programs working that write a cache, and shows afterwards what
was written. A socket or named pipe that is seen through an overlay leads nowhere. The kernel allows no overlay on a
folder that has a mount inside, so such a folder is rebuilt: a folder of ours, with its entries mounted one by one.
"""

import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from faultkeep.evidence.files import is_settled
from faultkeep.isolation.base import Layout
from faultkeep.isolation.holder_client import Mount, maps_everyone

_ROOT = Path("/")
# The holder makes its own of the first two.
_KERNEL = (Path("/proc"), Path("/dev"), Path("/sys"))
_ACCELERATORS = ("nvidia*", "dri", "kfd", "dxg", "accel")
# How long the list of a project's foreign files is used.
_RESCAN = 60
_LARGEST_COPY = 2**20
# By the Cache Directory Tagging specification, which pytest, ruff, mypy, cargo and uv follow.
_CACHE_TAG = "CACHEDIR.TAG"


class Overlays:
    """The `mounts` for `layout`, on top of `root`. Making one makes its layers, in the layout's private folder."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._mount_points = layout, mount_points()
        self._parents = {parent for point in self._mount_points for parent in point.parents} | {_ROOT}
        self._uppers: dict[Path, Path] = {}
        self._placed: set[Path] = set()
        self._copies: dict[Path, Path] = {}
        self._as_copied: dict[Path, tuple[int, int, int]] = {}
        self._modes: list[Mount] = []
        self._clean: dict[Path, dict[str, int]] = {}
        self.root = self._upper(_ROOT)
        mounts = list(self._entries(_ROOT, self.root))
        # An ordinary user can write through an overlay only where the folders on the way are their own.
        own = [one for one in layout.project.parents if _is_own(one) and not _is_own(one.parent)]
        for folder in sorted({*temporary_folders(), *home_folders(), *own}):
            covered = folder in self._uppers or folder.is_relative_to(layout.project) or self._is_real(folder)
            if not covered and os.path.isdir(folder):
                mounts += self._cover(folder)
        self.changes = self._upper(layout.project)
        del self._uppers[layout.project]
        lowers = [*_own_copies(layout.project, layout.private / "owned"), layout.project]
        mounts.append(("overlay", layout.project, lowers, self.changes, self._work(self.changes)))
        mounts += [("write", path, path) for pattern in _ACCELERATORS for path in Path("/dev").glob(pattern)]
        mounts += [("try read", Path("/sys"), "/sys"), *(("write", path, path) for path in layout.writable)]
        mounts = [one for one in mounts if one[0] in {"overlay", "write"} or not self._is_real(one[1])]
        hidden = {*layout.hidden, layout.private.parent} - {layout.project}
        mounts += [*(("empty", path) for path in hidden if path.is_dir()), ("write", layout.scratch, layout.scratch)]
        # Parents first. At one path, the last one wins.
        self.mounts = [*sorted(mounts, key=lambda mount: len(mount[1].parts)), *self._modes]
        self._placed |= {path for mount in mounts for path in (mount[1], *mount[1].parents)} | {*_KERNEL}

    def changed(self) -> Iterator[tuple[Path, str]]:
        """What was `created`, `changed` or `deleted` outside the project. A new folder stands for all that is in it."""
        for real, upper in self._uppers.items():
            if not self._is_still_clean(upper):
                began, stamps = time.time_ns(), {str(upper): upper.stat().st_ctime_ns}
                yield from (found := list(self._compare(real, upper, stamps)))
                settled = all(is_settled(stamp, began) for stamp in stamps.values())
                self._clean[upper] = stamps if settled and not found else {}
        yield from ((real, "deleted") for real, copy in self._copies.items() if not os.path.lexists(copy))

    def _is_still_clean(self, upper: Path) -> bool:
        """This is asked twice a step. Most layers never get a write, and ctimes show that faster than listings."""
        with suppress(OSError):
            stamps = self._clean.get(upper)
            return bool(stamps and all(os.lstat(path).st_ctime_ns == stamp for path, stamp in stamps.items()))
        return False

    def _compare(self, folder: Path, upper: Path, stamps: dict[str, int]) -> Iterator[tuple[Path, str]]:
        """The writes that the layer `upper` holds. `stamps` gets the ctime of each entry that could become one."""
        for entry in _listing(upper):
            real = folder / entry.name
            if real in self._uppers or (real in self._placed and not entry.is_dir(follow_symlinks=False)):
                continue
            try:
                ours = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            stamps[entry.path], theirs = ours.st_ctime_ns, None
            with suppress(OSError):
                theirs = real.lstat()
            if not stat.S_ISREG(ours.st_mode) and (is_cache(real) or is_cache(Path(entry.path))):
                continue
            if stat.S_ISCHR(ours.st_mode):
                yield real, "deleted"
            elif theirs and stat.S_ISDIR(ours.st_mode) and stat.S_ISDIR(theirs.st_mode):
                with suppress(OSError):
                    if os.getxattr(entry.path, "user.overlay.opaque") == b"y":
                        yield real, "changed"
                        continue
                yield from self._compare(real, Path(entry.path), stamps)
            # The original of a copy may have changed since, which is not the trial's doing.
            elif real in self._placed or self._as_copied.get(real) == _stamp(ours):
                continue
            elif theirs is None:
                yield real, "created"
            # Opening a file for writing copies it up, with its time.
            elif _stamp(ours) != _stamp(theirs):
                yield real, "changed"

    def _is_real(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._layout.writable))

    def _cover(self, folder: Path) -> Iterator[Mount]:
        upper = self._upper(folder)
        if folder in self._parents:
            yield "write", folder, upper
            yield from self._entries(folder, upper)
        else:
            yield "try overlay", folder, [folder], upper, self._work(upper)

    def _entries(self, folder: Path, rebuilt: Path) -> Iterator[Mount]:
        for entry in _listing(folder):
            path = Path(entry.path)
            if path in _KERNEL or path.is_relative_to(self._layout.project) or self._is_real(path):
                continue
            self._placed.add(path)
            with suppress(OSError):
                if entry.is_symlink():
                    (rebuilt / entry.name).symlink_to(os.readlink(path))
                elif entry.is_file() and not self._copy(path, rebuilt / entry.name):
                    yield "try read", path, path
                elif entry.is_dir() and os.access(path, os.X_OK) and path != self._layout.private.parent:
                    yield from self._cover(path)

    def _copy(self, path: Path, copy: Path) -> bool:
        """Copy a small file that we may write, so that the trial may too."""
        if os.access(path, os.R_OK | os.W_OK) and path.stat().st_size <= _LARGEST_COPY:
            shutil.copy2(path, copy)
            self._placed.remove(path)
            self._copies[path], self._as_copied[path] = copy, _stamp(copy.stat())
        return path in self._copies

    def _upper(self, folder: Path) -> Path:
        """A folder of ours that looks like `folder`."""
        real = folder.stat()
        upper = self._uppers[folder] = Path(tempfile.mkdtemp(dir=self._layout.private))
        upper.chmod(stat.S_IMODE(real.st_mode) | 0o700)
        if maps_everyone():
            with suppress(OSError):
                os.chown(upper, real.st_uid, real.st_gid)
        if not os.access(folder, os.W_OK):
            upper.chmod(0o555 if folder not in self._parents else 0o755)
            self._modes += [("mode", folder, 0o555)] * (folder in self._parents)
        return upper

    def _work(self, upper: Path) -> Path:
        (work := upper.with_suffix(".work")).mkdir()
        return work


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_mtime_ns, status.st_size, status.st_mode


def is_cache(folder: Path) -> bool:
    """Whether `folder` says of itself that all in it can be made again."""
    return folder.name == "__pycache__" or os.path.exists(folder / _CACHE_TAG)


def mount_points() -> set[Path]:
    """Every path that has a file system mounted on it."""
    lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
    escaped = (line.split(b" ")[4] for line in lines)
    return {Path(os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), one))) for one in escaped}


def temporary_folders() -> set[Path]:
    """The folders that this machine's programs keep temporary files in."""
    named = (tempfile.gettempdir(), "/tmp", "/var/tmp", os.environ.get("XDG_RUNTIME_DIR"))
    return {Path(name).resolve() for name in named if name}


def home_folders() -> set[Path]:
    """The user's home, if they have one."""
    return {Path(os.path.expanduser("~")).resolve()} - {_ROOT}


def _is_own(path: Path) -> bool:
    status = path.stat()
    return (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def _own_copies(project: Path, layer: Path) -> list[Path]:
    """A `layer` with our own copies of what the kernel could not copy up, if the project has any such thing."""
    foreign = () if maps_everyone() else _foreign(project, int(time.monotonic() / _RESCAN))
    for name in foreign:
        with suppress(FileNotFoundError):
            if (project / name).is_dir():
                (layer / name).mkdir(parents=True, exist_ok=True)
            else:
                (layer / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(project / name, layer / name)
    return [layer] if layer.exists() else []


@lru_cache(16)
def _foreign(project: Path, _period: int) -> list[Path]:
    """What we may write in `project` though it is another user's or group's, and such folders that hold ours."""
    found, own, pending = {}, (os.geteuid(), os.getegid()), [(project, False)]
    while pending:
        folder, is_foreign = pending.pop()
        for entry in _listing(folder):
            with suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                foreign, inner = (status.st_uid, status.st_gid) != own, stat.S_ISDIR(status.st_mode)
                if foreign and (inner or stat.S_ISREG(status.st_mode)) and os.access(entry, os.W_OK | os.R_OK):
                    found[Path(entry.path)] = True
                elif is_foreign and not foreign:
                    found[folder] = True
                if inner:
                    pending.append((Path(entry.path), foreign))
    return [path.relative_to(project) for path in found]
