"""One trial's folder."""

import os
import re
import stat
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Self, TypeAlias

from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.step import Effect
from faultkeep.evidence.files import Ignored, is_settled
from faultkeep.worlds.base import Busy, LiveWorld, change, unobserved_writes
from faultkeep.worlds.directory.contents import COLUMNS, Contents, FileEntry, copy_folder, printable
from faultkeep.worlds.directory.trees import Statuses, Tree, is_direct, mark, status_of

# The resource of the files that are in no folder. With a name such as ".", a check on it would seem to cover them all.
TOP = "top-level"
# Beyond this, the ignored changes of one look, such as an install's, are not worth their room in the history.
_MOST_IGNORED, _MOST_IGNORED_BYTES = 500, 2**21
# The files of a repository that a commit, a tag or a checkout changes. Reading it may change others, such as its index.
_GIT_REFS = re.compile(r"(^|/)\.git/(.*/)?(HEAD|packed-refs|refs/.+|reftable/tables\.list)$")
_MOST_PLACES = 50
_Change: TypeAlias = tuple[str, FileEntry | None, FileEntry | None]


def is_cache(path: str, exists: Callable[[str], object]) -> bool:
    """Whether `path` is Python's bytecode, or in a folder that declares itself a cache: https://bford.info/cachedir/."""
    parts = path.split("/")
    tags = (f"{folder}/CACHEDIR.TAG" for folder in accumulate(parts[:-1], os.path.join))
    return path.endswith(".pyc") or "__pycache__" in parts or any(map(exists, tags))


class DirectoryWorld(LiveWorld):
    """The files of `tree`. `outward` are its links that lead elsewhere."""

    def __init__(self, tree: Tree, contents: Contents, ignored: Ignored, outward: Sequence[str] = ()) -> None:
        self.tree, self._contents, self._ignored, self._outward = tree, contents, ignored, outward
        self.location = str(tree.seen)
        self._statuses: dict[str, tuple[int, ...]] = {}
        self._original = cache(self._read_original)
        # Only the paths that were touched.
        self._entries: dict[str, FileEntry | None] = {}
        self._entries = self._scan(keep=type(tree) is not Tree)
        # For each effect so far, what the paths of its look held before.
        self._past: list[Mapping[str, FileEntry | None]] = []
        self._resources = {TOP} | self._top_folders()

    @classmethod
    def restore(cls, seed: Path, folder: Path, ignore: Sequence[str] = ()) -> Self:
        """Copy `seed` into `folder`. Ignore files are read from the seed, so an agent cannot hide a change."""
        contents, root = Contents(folder / "contents"), folder / "world"
        try:
            world = cls(Tree(root, seed), contents, Ignored(seed, ignore), copy_folder(seed, root))
        except OSError as error:
            raise Unavailable(f"the folder {seed.name} cannot be copied: {error}") from error
        for path, entry in world._entries.items():
            if entry and not entry.is_folder and not entry.is_link:
                contents.note(entry, seed / path)
        return world

    def observe(self, *, thorough: bool = False) -> list[Effect]:
        if thorough:
            self._statuses = {}
        try:
            old, self._entries = self._entries, self._scan()
            was = {path: old[path] if path in old else self._original(path) for path in old.keys() | self._entries}
            before = {path: entry for path, entry in was.items() if entry != self._entry(path)}
        except OSError as error:
            raise Busy(str(error)) from error
        effects = self._effects(before)
        self._past += [before] * len(effects)
        if before:
            self._resources |= self._top_folders()
        return effects

    def redo(self, effects: Sequence[Effect]) -> None:
        held: dict[str, FileEntry | None] = {}
        try:
            for effect in (effect for effect in effects if not effect.unobserved):
                path = effect.values.get("path")
                # A name that is not UTF-8 is recorded in a spelling that cannot be told from another name's.
                if path is None or "\\x" in path:
                    raise LookupError(f"{effect.label} was not recorded in full")
                before, after = (values and self._contents.entry(values) for values in (effect.before, effect.after))
                if held.get(path, self._entry(path)) != before and not effect.ignored:
                    raise LookupError(f"{path} is not as it was")
                self._write(self.tree.root, path, after or None)
                held[path] = after or None
        except (OSError, LookupError) as error:
            raise Diverged(f"a recorded write cannot be put back ({error})") from error

    def fork(self, folder: Path, undo: Sequence[Effect] = ()) -> "DirectoryWorld":
        try:
            copy_folder(self.tree.root, folder / "world")
            self.rewind(tree := Tree(folder / "world", self.tree.base), undo)
            return self.on(tree)
        except (OSError, LookupError) as error:
            raise Unavailable(f"the folder cannot be copied: {error}") from error

    def rewind(self, copy: Tree, undo: Sequence[Effect]) -> None:
        """Take the latest effects `undo` back in a `copy` of the tree. Raises OSError or LookupError."""
        earlier = dict[str, FileEntry | None]()
        for look in {id(look): look for look in reversed(self._past[len(self._past) - len(undo) :])}.values():
            earlier |= look
        for path in sorted((path for path in earlier if not earlier[path] and self._entry(path)), reverse=True):
            self._write(copy.root, path, None)
        for path in sorted(path for path in earlier if earlier[path]):
            self._write(copy.root, path, earlier[path])

    def on(self, copy: Tree) -> "DirectoryWorld":
        """A world like this one, on a `copy` of its tree."""
        return DirectoryWorld(copy, self._contents, self._ignored, self._outward)

    def resources(self) -> dict[str, tuple[str, ...]]:
        return dict.fromkeys(sorted(self._resources), COLUMNS)

    def unobserved(self) -> list[str]:
        return [path for path in self._outward if not self._ignored(path)]

    def close(self) -> None:
        """A read-only folder could not be emptied."""
        for path, entry in self._entries.items():
            if entry and entry.is_folder and entry.mode & 0o700 != 0o700:
                with suppress(OSError):
                    if (status := status_of(self.tree.root, path)) and stat.S_ISDIR(status.st_mode):
                        (self.tree.root / path).chmod(0o700)

    def _entry(self, path: str) -> FileEntry | None:
        return self._entries[path] if path in self._entries else self._original(path)

    def _read_original(self, path: str) -> FileEntry | None:
        if (status := self.tree.original(path)) is None:
            return None
        entry = self._contents.read(self.tree.base / path, status, keep=False)
        if not entry.is_folder and not entry.is_link:
            self._contents.note(entry, self.tree.base / path)
        return entry

    def touched(self) -> Statuses:
        """The paths that a look reads."""
        return self.tree.touched()

    def _scan(self, *, keep: bool = True) -> dict[str, FileEntry | None]:
        entries, statuses, now = dict[str, FileEntry | None](), dict[str, tuple[int, ...]](), time.time_ns()
        for path, status in self.touched().items():
            entries[path] = None
            if status is None:
                continue
            with suppress(FileNotFoundError):
                known = self._statuses.get(path) == mark(status)
                entries[path] = (
                    self._entries[path] if known else self._contents.read(self.tree.source / path, status, keep=keep)
                )
                if is_settled(status.st_ctime_ns, now):
                    statuses[path] = mark(status)
        self._statuses = statuses
        return entries

    def _effects(self, before: dict[str, FileEntry | None]) -> list[Effect]:
        # A file that gives way to a folder goes before the folder comes, and the other way round.
        removed, added = list[_Change](), list[_Change]()
        for path, old in sorted(before.items()):
            new = self._entry(path)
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
        if is_cache(path, self._entry):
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
        if not is_direct(root, path):
            raise LookupError(f"{path} lies behind a link")
        self._contents.write(root / path, entry)

    def _top_folders(self) -> set[str]:
        with suppress(OSError), os.scandir(self.tree.root) as found:
            names = [one.name for one in found if one.is_dir(follow_symlinks=False)]
            return {printable(name) for name in names if not self._ignored(name, True)}
        return set()
