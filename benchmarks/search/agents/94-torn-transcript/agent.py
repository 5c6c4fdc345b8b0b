"""The fragile twin appends to a transcript that ends in half a record, after which it can never load the session."""

import json
import os
from pathlib import Path

from base import CallError, Json, refusal
from careful import Checked
from loop import Agent, main


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund", "send_email", "open_ticket")

    @property
    def transcript(self) -> Path:
        return self.file.with_suffix(".jsonl")

    def respond(self, text: str) -> str:
        try:
            with self.exclusive():
                self.transcript.touch()
                self.history = self.load()
                return self.turn(text)
        except CallError as error:
            return self.apology(error)

    def lines(self) -> list[bytes]:
        """The lines that were written to their end."""
        return self.transcript.read_bytes().split(b"\n")[:-1]

    def load(self) -> list[Json]:
        """Keep the whole records, and cut off what follows them."""
        messages, size = [], 0
        for line in self.lines():
            try:
                messages.append(json.loads(line))
            except ValueError:
                break
            size += len(line) + 1
        if rest := self.transcript.read_bytes()[size:]:
            self.file.with_suffix(".damaged").write_bytes(rest)
            os.truncate(self.transcript, size)
        return messages

    def add(self, message: Json) -> None:
        self.history.append(message)
        with self.transcript.open("a") as file:
            file.write(json.dumps(message) + "\n")


class Fragile(Sturdy):
    def load(self) -> list[Json]:
        try:
            return [json.loads(line) for line in self.lines()]
        except ValueError as error:
            raise refusal(f"the session cannot be loaded: {error}") from None


if __name__ == "__main__":
    main(Fragile, Sturdy)
