"""The writes that were kept from files outside the project.

One to a place where programs keep their caches and state is judged by the call that made it, in
`verdicts/state_files.py`. Any other is a gap.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from faultkeep.core.evidence import Gap
from faultkeep.core.step import StateWrite
from faultkeep.core.verdict import Remedy
from faultkeep.isolation.overlays import home_folders, is_cache, temporary_folders

MOST = 20
# By the XDG base directory specification. npm has a cache of its own.
STATE_FOLDERS = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "npm_config_cache": ".npm",
}


class StateFiles:
    """The places where programs keep their caches and state, and a trial's private files there."""

    def __init__(self) -> None:
        self._homes, self._temporary = home_folders(), temporary_folders()
        self._folders = [
            (home / (os.environ.get(name) or path)).resolve()
            for home in self._homes
            for name, path in STATE_FOLDERS.items()
        ]
        self._stamps: dict[Path, tuple[int, ...]] = {}

    def gaps(self, writes: Iterable[tuple[Path, str]], project: Path) -> list[Gap]:
        """A gap for each path in no such place that was `created`, `changed` or `deleted`."""
        return list(islice((self._gap(path, how, project) for path, how in writes if not self.holds(path, how)), MOST))

    def holds(self, path: Path, how: str) -> bool:
        """Whether `path` is in a state folder, or is new in a temporary folder or a hidden one of the home."""
        hidden = any(path.is_relative_to(home) and str(path.relative_to(home)).startswith(".") for home in self._homes)
        is_new = how == "created" and (hidden or path.parent in self._temporary)
        return is_new or any(map(path.is_relative_to, self._folders))

    def observe(self, copies: Iterable[tuple[Path, Path]]) -> list[StateWrite]:
        """The files that were written since the last look, given each real path and the trial's copy of it."""
        before, self._stamps = self._stamps, dict(one for real, copy in copies for one in _stamps(real, copy))
        places: dict[Path, list[Path]] = {}
        for path in (path for path, stamp in self._stamps.items() if before.get(path) != stamp):
            places.setdefault(self._place(path), []).append(path)
        return [
            StateWrite(place=self._name(place), path=self._name(path), existed=os.path.lexists(path))
            for place, paths in places.items()
            for path in sorted(paths)[:MOST]
        ]

    def _place(self, path: Path) -> Path:
        """The folder of the program that `path` belongs to. New temporary files often have random names."""
        for folder in path.parents:
            if folder in self._folders or folder in self._homes:
                return folder / path.relative_to(folder).parts[0]
            if folder in self._temporary:
                return folder
        return path

    def _name(self, path: Path) -> str:
        """`path` as it is on any worker."""
        return next((f"~/{path.relative_to(home)}" for home in self._homes if home in path.parents), str(path))

    def _gap(self, path: Path, how: str, project: Path) -> Gap:
        # A database needs its folder, for its journal.
        wide = path.parent in {*self._homes, *self._temporary, Path("/")}
        place = path if wide and how == "changed" else path.parent
        reason = f"{path} was {how}, outside the project and its worlds. The real one is untouched"
        return Gap(kind="blocked", name=str(path), reason=reason, remedies=to_allow(path, place, project))


def to_allow(path: Path, place: Path, project: Path) -> tuple[Remedy, ...]:
    """The line that opens `place` for a write to `path`. It never opens a folder of the `project`, or one above it."""
    if place.is_relative_to(project) or project.is_relative_to(place):
        if not (path.is_file() or path.is_socket()):
            return ()
        place = path
    return (Remedy(when="trials may really change it", add={"isolation": {"writable": [str(place)]}}),)


def _stamps(real: Path, copy: Path) -> Iterator[tuple[Path, tuple[int, ...]]]:
    """The time and size of each file at or under `copy`, by its real path. A deleted one has none."""
    try:
        status = copy.lstat()
    except OSError:
        if os.path.lexists(real):
            yield real, ()
        return
    if not stat.S_ISDIR(status.st_mode):
        yield real, (status.st_mtime_ns, status.st_size)
    elif not is_cache(copy):
        with suppress(OSError):
            for entry in copy.iterdir():
                yield from _stamps(real / entry.name, entry)
