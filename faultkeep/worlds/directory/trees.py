"""Finding the files that a trial has touched: in a plain copy, in a clone of the project, or in an overlay.

No link is ever followed. Through /proc/PID/root, an absolute one would lead to the real file.
"""

import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import TypeAlias

from faultkeep.evidence.files import walk

# By relative path. None stands for a path that is gone.
Statuses: TypeAlias = dict[str, os.stat_result | None]
_KINDS = (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)


class Tree:
    """A copy of the folder `base`, all of which counts as touched.

    We write it at `root`, and read its touched files at `source`. The trial's processes have it at `seen`.
    """

    def __init__(self, root: Path, base: Path) -> None:
        self.root = self.source = self.seen = root
        self.base = base

    def touched(self) -> Statuses:
        """The paths that may differ from their `original`."""
        return dict(walk(self.root))

    def original(self, path: str) -> os.stat_result | None:
        """The status in `base` of what `path` holds until it is touched."""
        return None

    def copy_changes(self, target: "Tree", left_out: Collection[str] = ()) -> None:
        """Repeat what was touched here in `target`, which is a fresh view of the same folder."""
        folders = []
        for path, status in sorted(self.touched().items()):
            if path in left_out or not is_direct(target.root, path):
                continue
            old, new = self.source / path, target.root / path
            if status and stat.S_ISDIR(status.st_mode):
                if new.is_symlink() or not new.is_dir():
                    remove(new)
                    new.mkdir()
                folders.append((new, stat.S_IMODE(status.st_mode)))
                continue
            remove(new)
            with suppress(FileNotFoundError):
                if status:
                    shutil.copy2(old, new, follow_symlinks=False)
        for folder, mode in reversed(folders):
            if stat.S_IMODE(folder.stat().st_mode) != mode:
                folder.chmod(mode)


class Clone(Tree):
    """A fresh copy that was made for us. Each look takes every file's status, but for those in `left_out`."""

    def __init__(self, root: Path, base: Path, left_out: Collection[str]) -> None:
        super().__init__(root, base)
        self._left_out = left_out
        self._first = {path: mark(status) for path, status in self._walk()}

    def touched(self) -> Statuses:
        now = dict(self._walk())
        gone = dict.fromkeys(self._first.keys() - now.keys())
        return gone | {path: status for path, status in now.items() if mark(status) != self._first.get(path)}

    def original(self, path: str) -> os.stat_result | None:
        return status_of(self.base, path) if path in self._first else None

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        return walk(self.root, lambda path, _: path in self._left_out)


class Overlay(Tree):
    """The folder `inside` an overlay on `project`. A look reads only `upper`, which holds what was touched.

    See https://docs.kernel.org/filesystems/overlayfs.html#whiteouts-and-opaque-directories.
    """

    def __init__(self, merged: Path, upper: Path, project: Path, inside: Path, left_out: Collection[str]) -> None:
        super().__init__(merged / inside, project / inside)
        self.source, self.seen, self._left_out = upper / inside, self.base, left_out
        self._way = list(accumulate(inside.parts, Path.joinpath, initial=upper))[1:]

    def touched(self) -> Statuses:
        found: Statuses = {}
        opaque = False
        for folder in self._way:
            if not os.path.lexists(folder):
                return dict.fromkeys(self._below("")) if opaque else {}
            if not stat.S_ISDIR(folder.lstat().st_mode):
                return dict.fromkeys(self._below(""))
            opaque = opaque or _is_opaque(folder)
        if opaque:
            found |= dict.fromkeys(self._below(""))
        self._visit("", found)
        return found

    def original(self, path: str) -> os.stat_result | None:
        return status_of(self.base, path)

    def _visit(self, prefix: str, found: Statuses) -> None:
        for name in os.listdir(f"{self.source}/{prefix}"):
            if (path := prefix + name) in self._left_out:
                continue
            with suppress(FileNotFoundError, NotADirectoryError):
                status = os.lstat(place := f"{self.source}/{path}")
                found[path] = status if stat.S_IFMT(status.st_mode) in _KINDS else None
                is_folder = stat.S_ISDIR(status.st_mode)
                covers = not is_folder or _is_opaque(place)
                if covers and (was := self.original(path)) and stat.S_ISDIR(was.st_mode):
                    found |= dict.fromkeys(self._below(f"{path}/"))
                if is_folder:
                    self._visit(f"{path}/", found)

    def _below(self, prefix: str) -> Iterator[str]:
        return (prefix + path for path, _ in walk(self.base / prefix, lambda path, _: prefix + path in self._left_out))


def _is_opaque(folder: str | Path) -> bool:
    """Whether a folder of an overlay was made anew, and so hides what the one below it holds."""
    with suppress(OSError):
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False


def mark(status: os.stat_result) -> tuple[int, ...]:
    """The parts of a status that a write changes."""
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode


def is_direct(root: Path, path: str) -> bool:
    """Whether the way from `root` to `path` has no link in it, and stays inside."""
    parts = path.split("/")
    parents = accumulate(parts[:-1], os.path.join)
    return {"", ".."}.isdisjoint(parts) and not any(os.path.islink(f"{root}/{parent}") for parent in parents)


def status_of(root: Path, path: str) -> os.stat_result | None:
    """The status of the file, link or folder at `path`, if there is one and it lies behind no link."""
    with suppress(FileNotFoundError, NotADirectoryError):
        status = os.lstat(f"{root}/{path}")
        return status if stat.S_IFMT(status.st_mode) in _KINDS and is_direct(root, path) else None
    return None


def remove(path: Path) -> None:
    """Remove whatever is at `path`."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_ISDIR(path.lstat().st_mode):
            shutil.rmtree(path)
        else:
            path.unlink()
