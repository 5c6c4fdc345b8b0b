"""The files in a view of the project that no other world holds."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from glob import glob
from pathlib import Path

from faultkeep.core.step import Effect
from faultkeep.evidence.files import Ignored
from faultkeep.worlds.directory.contents import Contents, FileEntry, printable
from faultkeep.worlds.directory.trees import Statuses, Tree
from faultkeep.worlds.directory.world import DirectoryWorld, is_cache

# Of what one look finds added to a file that is held open, this many bytes are kept.
_MOST_ADDED = 4096


class ProjectFiles(DirectoryWorld):
    """The files of `tree` that `claim` leaves, but for caches. Their effects are marked for `core/own_records.py`.

    Not marked are those on a path that the user brought back, on the `linked` paths that a declared world leads to,
    and the deletion of a file that the project had.
    """

    def __init__(
        self,
        tree: Tree,
        contents: Contents,
        ignored: Ignored,
        claim: Callable[[Statuses], Statuses],
        linked: Sequence[Path],
    ) -> None:
        self._claim, self._linked = claim, linked
        self._claimed, self._logs, self._grown = set[str](), dict[str, bool](), set[str]()
        super().__init__(tree, contents, ignored)

    def touched(self) -> Statuses:
        touched = self.tree.touched()
        exists = cache(lambda tag: touched.get(tag) or self.tree.original(tag))
        rest = self._claim({path: status for path, status in touched.items() if not is_cache(path, exists)})
        self._claimed = touched.keys() - rest.keys()
        return rest

    def _effects(self, before: dict[str, FileEntry | None]) -> list[Effect]:
        # A file may have been seen while it was still empty, before it became a database.
        for path in self._claimed & before.keys():
            del before[path]
        self._grown = {path for path, old in before.items() if self._has_grown(path, old)}
        if unknown := self._grown - self._logs.keys():
            held = _held_open()
            self._logs |= {path: held[file] for path in unknown if (file := _identity(self.tree.root / path)) in held}
        logged = sorted(self._logs.keys() & before.keys())
        effects = super()._effects({path: old for path, old in before.items() if path not in self._logs})
        return [*map(self._marked, effects), *(self._log_entry(path, before[path]) for path in logged)]

    def _log_entry(self, path: str, old: FileEntry | None) -> Effect:
        """It has the added text, unless a logger wrote that or the user ignores the file."""
        effect, new = Effect(resource=printable(path), op="update", ignored=True, undeclared="log"), self._entry(path)
        if self._logs[path] or not new or (self._ignored(path) and not self._ignored.by_default(path)):
            return effect
        return effect.replace(after={"content": self._contents.added(old, new, _MOST_ADDED)})

    def redo(self, effects: Sequence[Effect]) -> None:
        super().redo([effect for effect in effects if effect.undeclared != "log"])

    def _has_grown(self, path: str, old: FileEntry | None) -> bool:
        new = self._entry(path)
        return bool(new and not self._is_work(path) and self._contents.extends(old, new))

    def _is_work(self, path: str) -> bool:
        return self._ignored.brings_back(path) or any(map((self.tree.base / path).is_relative_to, self._linked))

    def _marked(self, effect: Effect) -> Effect:
        if effect.unobserved:
            return effect.replace(undeclared="append")
        path = effect.values.get("path", "")
        if effect.ignored or self._is_work(path) or (effect.op == "delete" and self._original(path)):
            return effect
        return effect.replace(undeclared="append" if effect.op == "update" and path in self._grown else "write")


def _identity(path: Path | str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return None


def _held_open() -> dict[tuple[int, int] | None, bool]:
    """The files that our descendants hold open as a logger does, and whether one surely is. Only Linux tells.

    That is so for a process's own output, and for what `startup/sitecustomize.py` saw Python's `logging` open.
    """
    found = dict[tuple[int, int] | None, bool]()
    for pid in _descendants(os.getpid()):
        for info in glob(f"/proc/{pid}/fdinfo/*"):
            with suppress(OSError, IndexError), open(info) as file:
                flags = int(file.read(200).split()[3], 8)
                flagged = bool(flags & os.O_NOATIME and flags & os.O_WRONLY)
                if (flagged or flags & os.O_APPEND) and (key := _identity(info.replace("fdinfo", "fd"))):
                    found[key] = found.get(key) or flagged or info.endswith(("/1", "/2"))
    return found


def _descendants(pid: int) -> Iterator[int]:
    for listing in glob(f"/proc/{pid}/task/*/children"):
        with suppress(OSError):
            for child in map(int, Path(listing).read_text().split()):
                yield child
                yield from _descendants(child)
