"""A copy of the project, for machines that cannot mount an overlay."""

import ctypes
import fcntl
import os
import shutil
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_FICLONE = 0x40049409


def clone(project: Path, copy: Path, *, left_out: Collection[Path] = (), linked: Collection[Path] = ()) -> None:
    """Copy `project` to `copy` with its times and modes, sharing blocks where the file system can.

    Installed packages and `linked` are linked to, and git's objects are borrowed. A link leads where it did, or to
    that place's copy. Sockets, pipes, `left_out` and whatever this user may not read are not copied.
    """

    def visit(folder: Path, target: Path) -> None:
        target.mkdir()
        for entry in list(os.scandir(folder)):
            source, new = Path(entry.path), target / entry.name
            with suppress(PermissionError, FileNotFoundError):
                if source in left_out or source in linked:
                    continue
                if entry.is_symlink():
                    new.symlink_to(_link_target(source, project, copy))
                elif entry.is_file():
                    _copy_file(source, new)
                elif entry.is_dir() and _is_installed(source):
                    new.symlink_to(source)
                elif entry.is_dir() and source.parts[-2:] == (".git", "objects"):
                    (new / "info").mkdir(parents=True)
                    (new / "info" / "alternates").write_bytes(os.fsencode(source) + b"\n")
                elif entry.is_dir():
                    visit(source, new)
        for real in linked:
            if real.parent == folder:
                (target / real.name).symlink_to(real)
        shutil.copystat(folder, target)

    if any(map(project.is_relative_to, linked)):
        copy.symlink_to(project)
    else:
        visit(project, copy)


def _is_installed(folder: Path) -> bool:
    """Whether it is `node_modules`, a virtual environment or a conda environment."""
    return folder.name == "node_modules" or any((folder / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))


def _link_target(link: Path, project: Path, copy: Path) -> Path:
    written, real = link.readlink(), Path(os.path.realpath(link))
    # One that never leaves the project keeps its spelling, which git would notice a change of.
    if not os.path.normpath(link.parent.relative_to(project) / written).startswith(("/", "..")):
        return written
    return copy / real.relative_to(project) if real.is_relative_to(project) else real


def _copy_file(source: Path, target: Path) -> None:
    try:
        _share_blocks(source, target)
    except OSError:
        shutil.copyfile(source, target)
    shutil.copystat(source, target)


def _share_blocks(source: Path, target: Path) -> None:
    if sys.platform == "darwin":
        if ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0):
            raise OSError
    else:
        with source.open("rb") as old, target.open("wb") as new:
            fcntl.ioctl(new, _FICLONE, old.fileno())
