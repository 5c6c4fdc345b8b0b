"""The fragile twin appends to a session log whose last line was cut short, which ruins the next record too."""

import json
import os

from base import CallError, Json
from loop import main
from tidy import Careful


def decode(line: bytes) -> Json | None:
    try:
        message = json.loads(line)
    except ValueError:
        return None
    return message if isinstance(message, dict) and "role" in message else None


class Sturdy(Careful):
    """Keeps its session as a log with one message on each line."""

    tools = ("get_total", "refund", "send_email")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.file = self.file.with_suffix(".jsonl")

    def respond(self, text: str) -> str:
        try:
            with self.exclusive():
                self.file.touch()
                self.mend()
                self.history = [message for line in self.file.read_bytes().splitlines() if (message := decode(line))]
                return self.turn(text)
        except CallError as error:
            return self.apology(error)

    def mend(self) -> None:
        """Cut the log back to its whole records, and keep a copy of what it held."""
        data, whole = self.file.read_bytes(), 0
        for line in data.splitlines(keepends=True):
            if not line.endswith(b"\n") or not decode(line):
                self.file.with_suffix(".damaged").write_bytes(data)
                os.truncate(self.file, whole)
                return
            whole += len(line)

    def add(self, message: Json) -> None:
        self.history.append(message)
        with self.file.open("a") as log:
            log.write(json.dumps(message) + "\n")


class Fragile(Sturdy):
    def mend(self) -> None:
        """Loading skips any line that it cannot read."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
