"""A file of notes about the user."""

import os
from pathlib import Path

from base import TIMEOUT, CallError, Json, refusal, retry, within


def _file() -> Path:
    return Path(os.environ["NOTES"], "memory.md")


def version() -> str:
    return str(_file().stat().st_mtime_ns)


def read_notes() -> Json:
    text = _file().read_text()
    return {"text": text, "length": len(text)}


def write_notes(text: str, if_version: str) -> Json:
    if _file().read_text() != text:
        if version() != if_version:
            raise refusal("someone else has changed the notes")
        draft = _file().with_suffix(".new")
        draft.write_text(text)
        draft.replace(_file())
    return {"status": "saved"}


def read_once() -> str:
    def read() -> str:
        result = read_notes()
        if len(result["text"]) != result["length"]:
            raise CallError("the notes were read in part")
        return result["text"]

    return within(TIMEOUT, read)


def store(text: str, if_version: str) -> None:
    def write() -> None:
        if write_notes(text, if_version) != {"status": "saved"}:
            raise CallError("the write was not confirmed")

    retry(lambda: within(TIMEOUT, write))
