"""What a path holds, and where that content can be had again."""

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
from faultkeep.evidence.files import digest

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
        self._places[entry.content] = original

    def read(self, path: Path, status: os.stat_result, *, keep: bool = True) -> FileEntry:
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
        """An entry as the ledger shows it."""
        if entry is None:
            return None
        row = (self._shown(entry), _printable(path), _printable(os.path.dirname(path)) or ".", entry.size)
        return dict(zip(COLUMNS, (*row, f"{stat.S_IMODE(entry.mode):03o}"), strict=True))

    def entry(self, values: JsonObject) -> FileEntry:
        """The reverse of `values`."""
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

    def write(self, path: Path, entry: FileEntry | None) -> None:
        """Make `path` hold `entry`, or nothing. Raises LookupError if its content is not to be had."""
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
            return {"link": _printable(entry.content)}
        if entry.size > LARGEST_RECORDED or not (source := self._source(entry)):
            return {"sha256": entry.content}
        data = source.read_bytes()
        with suppress(UnicodeDecodeError):
            if b"\0" not in data:
                return data.decode()
        return {"base64": base64.b64encode(data).decode()}


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
