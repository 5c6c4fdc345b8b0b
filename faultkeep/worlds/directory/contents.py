"""The files of a directory world: every version of their content, and copying a folder."""

import base64
import hashlib
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from faultkeep.core.data import Json, JsonObject
from faultkeep.evidence.files import digest, walk

COLUMNS = ("content", "path", "folder", "size", "mode")
LARGEST_RECORDED = 256 * 1024


@dataclass(frozen=True)
class FileEntry:
    """`mode` includes the type. `content` is a file's digest, or a link's target."""

    mode: int
    content: str = ""
    size: int = 0

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


class Contents:
    """Every version of every file, by digest. Those that came from the seed are left there."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._folder = folder
        self._places: dict[str, Path] = {}

    def note(self, entry: FileEntry, original: Path) -> None:
        """Record that the content of `entry` can be read from the seed's file `original`."""
        self._places[entry.content] = original

    def read(self, path: Path, status: os.stat_result, *, keep: bool = True) -> FileEntry:
        """The entry for `path`, which has this `status`. With `keep`, new content is copied for later use."""
        if stat.S_ISDIR(status.st_mode):
            return FileEntry(status.st_mode)
        if stat.S_ISLNK(status.st_mode):
            return FileEntry(stat.S_IFLNK | 0o777, os.readlink(path))
        content, size = digest(path), status.st_size
        if keep and content not in self._places:
            # It may be changing still, so the entry describes our copy.
            copy = shutil.copyfile(path, self._draft())
            content, size = digest(copy), copy.stat().st_size
            self._places[content] = copy
        return FileEntry(status.st_mode, content, size)

    def values(self, path: str, entry: FileEntry | None) -> JsonObject | None:
        """The ledger row for the `entry` at `path`."""
        if entry is None:
            return None
        row = (self._shown(entry), printable(path), printable(os.path.dirname(path)) or ".", entry.size)
        return dict(zip(COLUMNS, (*row, f"{stat.S_IMODE(entry.mode):03o}"), strict=True))

    def entry(self, values: JsonObject) -> FileEntry:
        """The entry for the ledger row `values`."""
        content, mode = values["content"], int(values["mode"], 8)
        if content is None:
            return FileEntry(stat.S_IFDIR | mode)
        if isinstance(content, str):
            data = content.encode()
        elif "link" in content:
            return FileEntry(stat.S_IFLNK | mode, content["link"])
        elif "sha256" in content:
            return FileEntry(stat.S_IFREG | mode, content["sha256"], values["size"])
        else:
            data = base64.b64decode(content["base64"])
        entry = FileEntry(stat.S_IFREG | mode, hashlib.sha256(data).hexdigest(), len(data))
        self._places[entry.content] = self._draft()
        self._places[entry.content].write_bytes(data)
        return entry

    def extends(self, old: FileEntry | None, new: FileEntry) -> bool:
        """Whether `new` is a file that holds all of `old`, if there was one, and then more."""
        if not stat.S_ISREG(new.mode) or old is None:
            return stat.S_ISREG(new.mode)
        with suppress(KeyError, OSError), self._places[new.content].open("rb") as file:
            return old.size < new.size and hashlib.sha256(file.read(old.size)).hexdigest() == old.content
        return False

    def added(self, old: FileEntry | None, new: FileEntry, most: int) -> str:
        """The text by which `new` extends `old`. Empty if that has over `most` bytes."""
        start = old.size if old else 0
        with suppress(KeyError, OSError), self._places[new.content].open("rb") as file:
            file.seek(start)
            return file.read(most).decode(errors="replace") if new.size - start <= most else ""
        return ""

    def write(self, path: Path, entry: FileEntry | None) -> None:
        """Make `path` hold `entry`, or remove it. Raises LookupError if the content was not kept."""
        if path.is_symlink() or (path.is_file() and (entry is None or not stat.S_ISREG(entry.mode))):
            path.unlink()
        elif path.is_dir() and not (entry and entry.is_folder):
            path.rmdir()
        if entry is None:
            return
        if entry.is_link:
            path.symlink_to(entry.content)
            return
        if entry.is_folder:
            path.mkdir(exist_ok=True)
        elif source := self._source(entry):
            # In place, for a server that has the file open.
            with suppress(FileNotFoundError):
                path.chmod(0o600)
            shutil.copyfile(source, path)
        else:
            raise LookupError(f"the content of {path.name} was too large to record")
        path.chmod(stat.S_IMODE(entry.mode))

    def _draft(self) -> Path:
        descriptor, name = tempfile.mkstemp(dir=self._folder)
        os.close(descriptor)
        return Path(name)

    def _source(self, entry: FileEntry) -> Path | None:
        with suppress(KeyError, OSError):
            if digest(place := self._places[entry.content]) == entry.content:
                return place
        return None

    def _shown(self, entry: FileEntry) -> Json:
        if entry.is_folder:
            return None
        if entry.is_link:
            return {"link": printable(entry.content)}
        if entry.size > LARGEST_RECORDED or not (source := self._source(entry)):
            return {"sha256": entry.content}
        data = source.read_bytes()
        with suppress(UnicodeDecodeError):
            if b"\0" not in data:
                return data.decode()
        return {"base64": base64.b64encode(data).decode()}


def printable(name: str) -> str:
    """A file name as text, though it may not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def copy_folder(source: Path, target: Path) -> list[str]:
    """Copy `source` to `target` so that no link leads back into it. Returns the links that lead outside it."""
    source, outward, folders = source.resolve(), [], []
    target.mkdir(parents=True)
    way_to_target = {target.resolve(), *target.resolve().parents}

    def skip(path: str, is_folder: bool) -> bool:
        if is_folder:
            return source / path in way_to_target or os.path.basename(path) == ".faultkeep"
        return os.path.basename(path) == ".git" and _leads_to_a_repository_outside(source / path, source)

    for path, status in walk(source, skip):
        if stat.S_ISDIR(status.st_mode):
            (target / path).mkdir()
            folders.append(path)
        elif not stat.S_ISLNK(status.st_mode):
            shutil.copy2(source / path, target / path)
        else:
            link = source / path
            text, end = os.readlink(link), Path(os.path.realpath(link))
            if not end.is_relative_to(source):
                outward.append(path)
                text = text if os.path.isabs(text) else str(end)
            elif os.path.isabs(text) or os.path.normpath(os.path.join(os.path.dirname(path), text)).startswith("../"):
                text = os.path.relpath(end, link.parent)
            (target / path).symlink_to(text)
    for path in reversed(folders):
        shutil.copystat(source / path, target / path)
    return outward


def _leads_to_a_repository_outside(file: Path, source: Path) -> bool:
    """A worktree's `.git` names the user's own repository, where a commit in the copy would land."""
    if file.is_symlink():
        return not Path(os.path.realpath(file)).is_relative_to(source)
    named = file.read_text(errors="replace").removeprefix("gitdir:").strip()
    return os.path.isabs(named) or not (file.parent / named).resolve().is_relative_to(source)
