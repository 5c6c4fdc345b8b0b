"""Where blobs and archived histories are kept: a folder, or an S3 bucket."""

import os
import re
import shutil
from pathlib import Path
from typing import Protocol

from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.evidence.files import write_whole
from faultkeep.evidence.home import Home


class Store(Protocol):
    """Keys are relative paths. Its methods block, and raise Unavailable."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes) -> None:
        """Store all of `data`, or leave what was there."""

    def has(self, key: str) -> bool: ...

    def names(self, folder: str) -> list[str]:
        """What lies directly below `folder`."""
        ...

    def size(self, folder: str) -> int:
        """The bytes in the files directly below `folder`."""
        ...

    def delete(self, folder: str) -> None: ...


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root

    def get(self, key: str) -> bytes | None:
        try:
            return self._path(key).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Unavailable(f"cannot read {self._path(key)}: {error.strerror}") from error

    def put(self, key: str, data: bytes) -> None:
        try:
            write_whole(self._path(key), data)
        except OSError as error:
            raise Unavailable(f"cannot write to {self._root}: {error.strerror}") from error

    def has(self, key: str) -> bool:
        return self._path(key).is_file()

    def names(self, folder: str) -> list[str]:
        path = self._path(folder)
        return sorted(name for name in os.listdir(path) if not name.startswith(".")) if path.is_dir() else []

    def size(self, folder: str) -> int:
        return sum((self._path(folder) / name).stat().st_size for name in self.names(folder))

    def delete(self, folder: str) -> None:
        if self._path(folder).exists():
            shutil.rmtree(self._path(folder))

    def _path(self, key: str) -> Path:
        # Keys come out of histories, which anyone who reaches the server can write.
        if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", key):
            raise Unavailable(f"'{key}' is not a key of the store")
        return self._root / key


def open_store(home: Home) -> Store:
    """The store that `FAULTKEEP_STORE` names; by default, the home folder."""
    place = os.environ.get("FAULTKEEP_STORE")
    if not place or "://" not in place:
        return FolderStore(Path(place).expanduser().absolute() if place else home.path)
    if not place.startswith("s3://"):
        raise BadInput("FAULTKEEP_STORE must be a folder or s3://BUCKET/PREFIX.")
    try:
        from faultkeep.evidence.s3 import S3Store
    except ImportError:
        raise BadInput("an S3 store needs boto3. Install Faultkeep with its 's3' extra.") from None
    return S3Store(place)
