"""A checklist that several people edit."""

import fcntl
import hashlib
import os
from pathlib import Path

from base import Json, refusal


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _file() -> Path:
    return Path(os.environ["NOTES"], "closing.md")


def read_checklist() -> Json:
    text = _file().read_text()
    return {"text": text, "sha256": digest(text)}


def write_checklist(text: str, if_sha256: str | None = None) -> Json:
    folder = os.open(_file().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if (current := _file().read_text()) != text:
            if if_sha256 not in (None, digest(current)):
                raise refusal("the checklist has changed, so read it again")
            draft = _file().with_suffix(".new")
            draft.write_text(text)
            draft.replace(_file())
    finally:
        os.close(folder)
    return {"status": "saved"}
