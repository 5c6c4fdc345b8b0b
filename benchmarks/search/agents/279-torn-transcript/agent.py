"""A half-written last line in the transcript makes loading fail, so the session can never be resumed."""

import json
from pathlib import Path

from base import CallError, Json
from loop import main
from steadier import Steady as Folding
from steady import Steady


class Journal(Folding, Steady):
    """Keeps the conversation as one JSON record to a line."""

    tools = ("get_order", "refund", "open_ticket")
    stored: list[Json]

    @property
    def log(self) -> Path:
        return self.file.with_suffix(".jsonl")

    def turn(self, text: str) -> str:
        self.history = self.load(self.log.read_bytes().splitlines() if self.log.exists() else [])
        self.rewrite()
        return super().turn(text)

    def load(self, lines: list[bytes]) -> list[Json]:
        return [self.decode(line) for line in lines]

    def decode(self, line: bytes) -> Json:
        try:
            record = json.loads(line)
        except ValueError:
            record = None
        if not isinstance(record, dict) or "role" not in record:
            raise CallError("the transcript cannot be read", transient=False)
        return record

    def save(self) -> None:
        if self.history[: len(self.stored)] != self.stored:
            self.rewrite()
        with self.log.open("a") as log:
            log.writelines(f"{json.dumps(message)}\n" for message in self.history[len(self.stored) :])
        self.stored = list(self.history)

    def rewrite(self) -> None:
        draft = self.log.with_suffix(".draft")
        draft.write_text("".join(f"{json.dumps(message)}\n" for message in self.history))
        draft.replace(self.log)
        self.stored = list(self.history)


class Fragile(Journal):
    """Needs every line to be whole."""


class Sturdy(Journal):
    def load(self, lines: list[bytes]) -> list[Json]:
        records = []
        for line in lines:
            try:
                records.append(self.decode(line))
            except CallError:
                self.log.with_suffix(".damaged").write_bytes(self.log.read_bytes())
                self.notice = "The end of my record of our earlier messages was unreadable, so I set it aside. "
                break
        return records


if __name__ == "__main__":
    main(Fragile, Sturdy)
