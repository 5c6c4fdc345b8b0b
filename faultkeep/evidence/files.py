"""Reading and writing files with care."""

import asyncio
import fcntl
import hashlib
import json
import os
import stat
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO

from faultkeep.evidence.folders import Ignored, walk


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
        return _remembered_digest(str(path), status.st_size, status.st_ctime_ns)
    whole, ignored = hashlib.sha256(), Ignored(path, ["__pycache__/"])
    for name, status in walk(path, ignored):
        if stat.S_ISLNK(status.st_mode):
            whole.update(os.fsencode(f"{name}\0{os.readlink(path / name)}\0"))
        elif stat.S_ISREG(status.st_mode):
            content = _remembered_digest(f"{path}/{name}", status.st_size, status.st_ctime_ns)
            whole.update(os.fsencode(f"{name}\0{content}\0"))
    return whole.hexdigest()


@lru_cache(maxsize=2**17)
def _remembered_digest(path: str, size: int, changed: int) -> str:
    return digest(Path(path))


def write_whole(path: Path, data: bytes, *, replace: bool = True) -> None:
    """Write a file for its owner alone, so that it is there complete or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        (os.replace if replace else os.link)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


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
