"""A file of notes about the user."""

import hashlib
import os
from pathlib import Path

from base import Json, refusal


def _file() -> Path:
    return Path(os.environ["NOTES"], "memory.md")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def version() -> str:
    status = _file().stat()
    return f"{status.st_mtime_ns}-{status.st_size}"


def read_notes() -> Json:
    seen, text = version(), _file().read_text(encoding="utf-8")
    return {"text": text, "digest": digest(text), "version": seen}


def write_notes(text: str, if_version: str) -> Json:
    if version() != if_version:
        raise refusal("someone else has changed the notes")
    draft = _file().with_suffix(".new")
    draft.write_text(text, encoding="utf-8")
    draft.replace(_file())
    return {"status": "saved"}
