"""The fragile twin takes notes that it failed to read for no notes, and keeps that snapshot for the whole session."""

import json
import os
from pathlib import Path

import memory
from base import CallError, Json, retry, within
from careful import Checked
from loop import SYSTEM, Agent, main


def read() -> str:
    text = memory.read_once()
    if len(text.encode()) != within(None, lambda: Path(os.environ["NOTES"], "memory.md").stat().st_size):
        raise CallError("the notes were read in part")
    return text


class Sturdy(Agent):
    model_class = Checked
    tools = ("send_email",)

    def ask(self) -> Json:
        system = {"role": "system", "content": f"{SYSTEM['content']}\nYour notes:\n{self.snapshot() or '(none yet)'}"}
        return self.model.ask([system, *self.history], self.specs())

    def snapshot(self) -> str:
        """The notes are read once for each session, so that the prompt's start stays the same."""
        file = self.file.with_suffix(".notes")
        try:
            return json.loads(file.read_text())
        except (OSError, ValueError):
            file.write_text(json.dumps(text := self.load()))
            return text

    def load(self) -> str:
        return retry(read)


class Fragile(Sturdy):
    def load(self) -> str:
        try:
            return read()
        except CallError:
            return ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
