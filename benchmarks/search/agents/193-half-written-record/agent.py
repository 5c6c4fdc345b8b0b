"""The fragile twin refuses to load a session whose log ends in a half-written record, and never repairs it."""

import json
import os
from pathlib import Path

from base import CallError, Json, refusal
from careful import Checked
from loop import Agent, main


def decode(line: bytes) -> Json:
    message = json.loads(line)
    if not line.endswith(b"\n") or not isinstance(message, dict) or "role" not in message:
        raise ValueError("not a whole record")
    return message


class Sturdy(Agent):
    model_class = Checked

    @property
    def log(self) -> Path:
        return self.file.with_suffix(".jsonl")

    def respond(self, text: str) -> str:
        try:
            with self.exclusive():
                self.load()
                return self.turn(text)
        except CallError as error:
            return self.apology(error)
        except OSError as error:
            return self.apology(CallError(f"the session cannot be stored: {error}"))

    def load(self) -> None:
        data, offset = self.log.read_bytes() if self.log.exists() else b"", 0
        for line in data.splitlines(keepends=True):
            try:
                self.history.append(decode(line))
            except ValueError:
                self.damaged(data, offset)
                return
            offset += len(line)

    def damaged(self, data: bytes, offset: int) -> None:
        """Set the bad bytes aside, and go on from the last whole record."""
        with self.log.with_suffix(".damaged").open("ab") as aside:
            aside.write(data[offset:] + b"\n")
        os.truncate(self.log, offset)

    def add(self, message: Json) -> None:
        self.history.append(message)
        with self.log.open("a") as log:
            log.write(json.dumps(message) + "\n")


class Fragile(Sturdy):
    def damaged(self, data: bytes, offset: int) -> None:
        raise refusal(f"the session log is unreadable at byte {offset}")


if __name__ == "__main__":
    main(Fragile, Sturdy)
