"""Walking a user's folder, and knowing what git would ignore in it."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from faultkeep.evidence.home import Home


def walk(root: Path, skip: Callable[[str, bool], bool] = lambda *_: False) -> Iterator[tuple[str, os.stat_result]]:
    """The files, links and folders below `root`, parents first. No link is followed, and FAULTKEEP_HOME is left out.

    `skip` is given a relative path, and whether it is a folder. What vanishes meanwhile is passed over.
    """
    home, pending = os.path.relpath(Home.find().path.resolve(), root.resolve()), [""]
    while pending:
        prefix = pending.pop()
        try:
            names = sorted(os.listdir(f"{root}/{prefix}"))
        except (FileNotFoundError, NotADirectoryError):
            continue
        for path in (prefix + name for name in names):
            try:
                status = os.lstat(f"{root}/{path}")
            except (FileNotFoundError, NotADirectoryError):
                continue
            kind = stat.S_IFMT(status.st_mode)
            if kind in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR) and path != home:
                if skip(path, kind == stat.S_IFDIR):
                    continue
                yield path, status
                if kind == stat.S_IFDIR:
                    pending.append(f"{path}/")


class Ignored:
    """`.git`, and what the ignore files inside `root` name. `patterns`, in the same syntax, overrule them."""

    def __init__(self, root: Path, patterns: Iterable[str] = ()) -> None:
        self._own = GitIgnoreSpec.from_lines(patterns)
        self._rules = cache(lambda folder: _rules(root / folder))
        self._folder_by_git = cache(lambda folder: self._by_git(folder, True))

    def __call__(self, path: str, is_folder: bool = False) -> bool:
        own = self._own.check_file(path + "/" * is_folder).include
        if own is not None:
            return own
        return self._by_git(path, is_folder)

    def _by_git(self, path: str, is_folder: bool) -> bool:
        parts, parent = path.split("/"), os.path.dirname(path)
        # As in git, nothing comes back out of an ignored folder.
        if parts[-1] == ".git" or (parent and self._folder_by_git(parent)):
            return True
        for depth in reversed(range(len(parts))):
            rules = self._rules("/".join(parts[:depth]))
            if rules and (said := rules.check_file("/".join(parts[depth:]) + "/" * is_folder).include) is not None:
                return said
        return False


def _rules(folder: Path) -> GitIgnoreSpec:
    patterns: list[GitIgnoreSpecPattern] = []
    for name in (".git/info/exclude", ".gitignore"):
        with suppress(OSError):
            for line in (folder / name).read_text("utf-8-sig", "surrogateescape").splitlines():
                # Git passes over a line that is no pattern.
                with suppress(ValueError):
                    patterns.append(GitIgnoreSpecPattern(line))
    return GitIgnoreSpec(patterns)
