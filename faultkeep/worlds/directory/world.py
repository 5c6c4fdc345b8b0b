"""One trial's folder."""

import os
import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Self, TypeAlias

from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.step import Effect
from faultkeep.evidence.files import Ignored, walk
from faultkeep.worlds.base import Busy, LiveWorld, change, unobserved_writes
from faultkeep.worlds.directory.contents import COLUMNS, Contents, FileEntry, copy_folder, printable

# The resource of the files that are in no folder. With a name such as ".", a check on it would seem to cover them all.
TOP = "top-level"
# Beyond this, the ignored changes of one look, such as an install's, are not worth their room in the history.
_MOST_IGNORED, _MOST_IGNORED_BYTES = 500, 2**21
# The files of a repository that a commit, a tag or a checkout changes. Reading it may change others, such as its index.
_GIT_REFS = re.compile(r"(^|/)\.git/(.*/)?(HEAD|packed-refs|refs/.+|reftable/tables\.list)$")
_MOST_PLACES = 50
_TICK, _COARSE_TICK = 50_000_000, 2_000_000_000
_Change: TypeAlias = tuple[str, FileEntry | None, FileEntry | None]


class DirectoryWorld(LiveWorld):
    def __init__(self, root: Path, contents: Contents, ignored: Ignored, outward: Sequence[str]) -> None:
        self._root, self._contents, self._ignored, self._outward = root, contents, ignored, outward
        self.location = str(root)
        self._statuses: dict[str, tuple[int, ...]] = {}
        self._entries: dict[str, FileEntry] = {}
        self._entries = self._scan(keep=False)
        # For each effect so far, what the paths of its look held before.
        self._past: list[Mapping[str, FileEntry | None]] = []
        self._resources = {TOP} | self._top_folders()

    @classmethod
    def restore(cls, seed: Path, folder: Path, ignore: Sequence[str] = ()) -> Self:
        """Copy `seed` into `folder`. Ignore files are read from the seed, so an agent cannot hide a change."""
        contents, root = Contents(folder / "contents"), folder / "world"
        try:
            world = cls(root, contents, Ignored(seed, ignore), copy_folder(seed, root))
        except OSError as error:
            raise Unavailable(f"the folder {seed.name} cannot be copied: {error}") from error
        for path, entry in world._entries.items():
            if not entry.is_folder and not entry.is_link:
                contents.note(entry, seed / path)
        return world

    def observe(self, *, thorough: bool = False) -> list[Effect]:
        if thorough:
            self._statuses = {}
        try:
            old, self._entries = self._entries, self._scan()
        except OSError as error:
            raise Busy(str(error)) from error
        before = {
            path: old.get(path) for path in old.keys() | self._entries if old.get(path) != self._entries.get(path)
        }
        effects = self._effects(before)
        self._past += [before] * len(effects)
        if before:
            self._resources |= self._top_folders()
        return effects

    def redo(self, effects: Sequence[Effect]) -> None:
        held: dict[str, FileEntry | None] = dict(self._entries)
        try:
            for effect in (effect for effect in effects if not effect.unobserved):
                path = effect.values.get("path")
                # A name that is not UTF-8 is recorded in a spelling that cannot be told from another name's.
                if path is None or "\\x" in path:
                    raise LookupError(f"{effect.label} was not recorded in full")
                before, after = (values and self._contents.entry(values) for values in (effect.before, effect.after))
                if held.get(path) != before and not effect.ignored:
                    raise LookupError(f"{path} is not as it was")
                self._write(self._root, path, after or None)
                held[path] = after or None
        except (OSError, LookupError) as error:
            raise Diverged(f"a recorded write cannot be put back ({error})") from error

    def fork(self, folder: Path, undo: Sequence[Effect] = ()) -> "DirectoryWorld":
        root, earlier = folder / "world", dict[str, FileEntry | None]()
        for look in {id(look): look for look in reversed(self._past[len(self._past) - len(undo) :])}.values():
            earlier |= look
        try:
            copy_folder(self._root, root)
            for path in sorted((path for path in earlier if not earlier[path] and path in self._entries), reverse=True):
                self._write(root, path, None)
            for path in sorted(path for path in earlier if earlier[path]):
                self._write(root, path, earlier[path])
            return DirectoryWorld(root, self._contents, self._ignored, self._outward)
        except (OSError, LookupError) as error:
            raise Unavailable(f"the folder cannot be copied: {error}") from error

    def resources(self) -> dict[str, tuple[str, ...]]:
        return dict.fromkeys(sorted(self._resources), COLUMNS)

    def unobserved(self) -> list[str]:
        return [path for path in self._outward if not self._ignored(path)]

    def close(self) -> None:
        """A read-only folder could not be emptied."""
        for path, entry in self._entries.items():
            if entry.is_folder and entry.mode & 0o700 != 0o700 and not (self._root / path).is_symlink():
                with suppress(OSError):
                    (self._root / path).chmod(0o700)

    def _scan(self, *, keep: bool = True) -> dict[str, FileEntry]:
        entries, statuses, now = {}, dict[str, tuple[int, ...]](), time.time_ns()
        for path, status in walk(self._root):
            mark = (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode)
            with suppress(FileNotFoundError):
                known = self._statuses.get(path) == mark
                entries[path] = (
                    self._entries[path] if known else self._contents.read(self._root / path, status, keep=keep)
                )
                # A second write within one tick of the file system's clock would leave the status as it is.
                if now - status.st_ctime_ns > (_TICK if status.st_ctime_ns % 10**7 else _COARSE_TICK):
                    statuses[path] = mark
        self._statuses = statuses
        return entries

    def _effects(self, before: Mapping[str, FileEntry | None]) -> list[Effect]:
        # A file that gives way to a folder goes before the folder comes, and the other way round.
        removed, added = list[_Change](), list[_Change]()
        for path, old in sorted(before.items()):
            new = self._entries.get(path)
            if old and (new is None or new.is_folder != old.is_folder):
                removed.append((path, old, None))
                old = None
            if new:
                added.append((path, old, new))
        changes = [*reversed(removed), *added]
        hidden = {one for one in changes if self._hides(*one)}
        size = sum(entry.size for _, *entries in hidden for entry in entries if entry)
        if len(hidden) > _MOST_IGNORED or size > _MOST_IGNORED_BYTES:
            summary = change("a large change to ignored files", None, {"files": len(hidden)}, ignored=True)
            effects = [summary, *(self._effect(*one) for one in changes if one not in hidden)]
        else:
            effects = [self._effect(*one).replace(ignored=one in hidden) for one in changes]
        restamped = {effect.values["path"] for effect in effects if effect.generated}
        files = (path for path, old, new in hidden if not any(one and one.is_folder for one in (old, new)))
        places = Counter(
            self._unobserved_place(path) for path in files if path not in restamped or _GIT_REFS.search(path)
        )
        del places[""]
        if len(places) > _MOST_PLACES:
            places = Counter({"*": places.total()})
        return [*effects, *(unobserved_writes(*one) for one in sorted(places.items()))]

    def _unobserved_place(self, path: str) -> str:
        """The name of the place of a file that is ignored by default. Empty for a cache, or if the user ignores it."""
        place = self._ignored.by_default(path)
        if ".git" in path.split("/"):
            return place if _GIT_REFS.search(path) and "/logs/" not in path else ""
        # Python's bytecode, and folders that declare themselves caches: https://bford.info/cachedir/
        tags = (f"{folder}/CACHEDIR.TAG" for folder in accumulate(path.split("/")[:-1], os.path.join))
        if path.endswith(".pyc") or any(tag in self._entries for tag in tags):
            return ""
        # Files that a pattern hides one by one may have a new name each time.
        suffix = os.path.splitext(path)[1] if place == path else ""
        return printable(os.path.join(os.path.dirname(path), f"*{suffix}") if suffix else place)

    def _hides(self, path: str, old: FileEntry | None, new: FileEntry | None) -> bool:
        """Folders are recorded only so that a resume can make them."""
        return any(entry and entry.is_folder for entry in (old, new)) or self._ignored(path)

    def _effect(self, path: str, old: FileEntry | None, new: FileEntry | None) -> Effect:
        before, after = self._contents.values(path, old), self._contents.values(path, new)
        top, slash, rest = (after or before or {})["path"].partition("/")
        texts = [values["content"] for values in (before, after) if values and isinstance(values["content"], str)]
        # Rewriting a file with only a new time or id in it does not count as a second write.
        only_timestamps = len(set(texts)) == 2 and len(set(map(without_ids_and_times, texts))) == 1
        generated = ("content", "size") if only_timestamps else ()
        return change(top if slash else TOP, before, after, row=(rest or top,), generated=generated)

    def _write(self, root: Path, path: str, entry: FileEntry | None) -> None:
        if not Path(os.path.realpath((root / path).parent)).is_relative_to(root.resolve()):
            raise LookupError(f"{path} lies behind a link")
        self._contents.write(root / path, entry)

    def _top_folders(self) -> set[str]:
        return {
            p for p, entry in self._entries.items() if entry.is_folder and "/" not in p and not self._ignored(p, True)
        }
