"""One half-written line in a session's transcript makes the agent crash on every later message in that session."""

import json
from pathlib import Path

import steadier
from base import Json
from loop import main
from steady import Steady


class Sturdy(steadier.Steady, Steady):
    tools = ("get_order", "refund", "open_ticket")

    @property
    def journal(self) -> Path:
        return self.file.with_suffix(".jsonl")

    def turn(self, text: str) -> str:
        if self.journal.exists():
            self.load([line for line in self.journal.read_bytes().splitlines() if line.strip()])
        return super().turn(text)

    def load(self, lines: list[bytes]) -> None:
        """Keep what comes before the first bad line, and leave the file fit to be added to."""
        for line in lines:
            try:
                message = json.loads(line)
            except ValueError:
                message = None
            if not isinstance(message, dict) or "role" not in message:
                self.notice = "Part of my record of our earlier messages was unreadable, so I left it out. "
                break
            self.history.append(message)
        self.save()

    def add(self, message: Json) -> None:
        self.history.append(message)
        with self.journal.open("a") as file:
            file.write(json.dumps(message) + "\n")

    def save(self) -> None:
        draft = self.journal.with_suffix(".new")
        draft.write_text("".join(json.dumps(message) + "\n" for message in self.history))
        draft.replace(self.journal)


class Fragile(Sturdy):
    def load(self, lines: list[bytes]) -> None:
        self.history.extend(map(json.loads, lines))


if __name__ == "__main__":
    main(Fragile, Sturdy)
