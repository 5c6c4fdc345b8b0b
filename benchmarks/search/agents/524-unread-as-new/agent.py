"""A failed read of the stored record is taken for a record that does not exist, so the next write replaces it."""

import os
import sys
from pathlib import Path
from typing import Any

import dates
import memory
import shop
import steadier
import steady
from base import CallError, Json, retry
from loop import main


def remember(fact: str) -> None:
    """Keep a fact about the user."""


def fetch() -> str:
    text = memory.read_once()
    if len(text.encode()) != Path(os.environ["NOTES"], "memory.md").stat().st_size:
        raise CallError("what was read is not the current record")
    return text


class Sturdy(steadier.Steady, steady.Steady):
    def specs(self) -> list[Json]:
        return [shop.describe(remember)]

    def load(self) -> str | None:
        """The stored record, or None if there is none yet."""
        return fetch() or None

    def execute(self, name: str, arguments: Json) -> Any:
        line = f"- {' '.join(arguments['fact'].split())}"
        version = memory.version()
        lines = (retry(self.load) or "").splitlines()
        if line not in lines:
            memory.store("\n".join([*lines, line, ""]), version)
            if line not in retry(fetch).splitlines():
                raise CallError("the fact is not in the record")
        self.confirmed.append(name)
        return {"status": "saved"}


class Fragile(Sturdy):
    def load(self) -> str | None:
        try:
            return super().load()
        except CallError as error:
            print(f"warning: {error}", file=sys.stderr)
            return None


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
