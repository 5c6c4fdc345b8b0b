"""Files and folders: decoding, digests, atomic writes, locks, walking, and git's ignore rules."""

import asyncio
import fcntl
import hashlib
import json
import os
import stat
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import IO

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from faultkeep.core.text import suggestion
from faultkeep.evidence.home import Home


def decode(data: bytes) -> str:
    """Text as editors save it: UTF-8, with or without a mark, or UTF-16 or 32. Raises UnicodeDecodeError."""
    return data.decode(json.detect_encoding(data))


def digest(path: Path) -> str:
    if path.is_dir():
        return fingerprint(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(path: Path) -> str:
    """The digest of a file, or of all in a folder that git would not ignore. An unchanged file is read only once."""
    if not path.is_dir():
        status = path.stat()
        return _cached_digest(str(path), status.st_size, status.st_ctime_ns)
    whole, ignored = hashlib.sha256(), Ignored(path, ["__pycache__/"])
    for name, status in walk(path, ignored):
        if stat.S_ISLNK(status.st_mode):
            whole.update(os.fsencode(f"{name}\0{os.readlink(path / name)}\0"))
        elif stat.S_ISREG(status.st_mode):
            content = _cached_digest(f"{path}/{name}", status.st_size, status.st_ctime_ns)
            whole.update(os.fsencode(f"{name}\0{content}\0"))
    return whole.hexdigest()


@lru_cache(maxsize=2**17)
def _cached_digest(path: str, size: int, changed: int) -> str:
    return digest(Path(path))


def is_settled(stamp: int, now: int) -> bool:
    """Whether a write after `now` would change a file's time `stamp`, and not fall in the same tick. Both are in ns."""
    return now - stamp > (50_000_000 if stamp % 10**7 else 2_000_000_000)


def write_whole(path: Path, data: bytes, *, replace: bool = True) -> None:
    """Write a file atomically, for its owner alone. Unless `replace`, an existing one raises FileExistsError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        (os.replace if replace else os.link)(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def try_lock(file: IO[bytes], *, shared: bool = False) -> bool:
    """Lock a file until it is closed or its process dies."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    with path.open("ab") as file:
        while not try_lock(file):
            await asyncio.sleep(0.02)
        yield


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
        return self._by_git(path, is_folder) if own is None else own

    def brings_back(self, path: str) -> bool:
        """Whether one of the `patterns` names `path` with a `!`."""
        return self._own.check_file(path).include is False

    def by_default(self, path: str) -> str:
        """The outermost folder or file that git's rules hide `path` by. Empty if none does, or `patterns` decide."""
        if self._own.check_file(path).include is not None:
            return ""
        folders = accumulate(path.split("/")[:-1], os.path.join)
        return next(filter(self._folder_by_git, folders), path if self._by_git(path, False) else "")

    def _by_git(self, path: str, is_folder: bool) -> bool:
        parts, parent = path.split("/"), os.path.dirname(path)
        # As in git, nothing comes back out of an ignored folder.
        if parts[-1] == ".git" or (parent and self._folder_by_git(parent)):
            return True
        for depth in reversed(range(len(parts))):
            rules = self._rules("/".join(parts[:depth]))
            if rules and (verdict := rules.check_file("/".join(parts[depth:]) + "/" * is_folder).include) is not None:
                return verdict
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


def missing_hint(path: Path) -> str:
    """The likely fix for a file that is not there."""
    try:
        names = [other.name for other in path.parent.iterdir()]
    except OSError:
        return f"There is no folder {path.parent}."
    return suggestion(path.name, names, f"Nothing of that name is in {path.parent.absolute()}.")


def bundled(name: str) -> Path:
    """A folder of packs or examples. A wheel has it inside the package, and a checkout beside it."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name
