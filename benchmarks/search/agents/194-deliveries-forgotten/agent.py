"""The fragile twin remembers webhook deliveries only in memory, so after a restart a redelivery is a new run."""

import os
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path
from typing import ClassVar

from careful import Checked
from loop import Agent, serve


class Sturdy(Agent):
    """Each event, known by its sender's id, gets one run with a transcript and idempotency keys of its own."""

    model_class = Checked
    tools = ("get_order", "refund")

    def __init__(self, event: str) -> None:
        super().__init__(self.claim(event, uuid.uuid4().hex))

    def claim(self, event: str, run: str) -> str:
        """The event's run: the one that it already has, or else this one."""
        with closing(sqlite3.connect(Path(os.environ["STATE"], "deliveries.db"))) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS deliveries (event TEXT PRIMARY KEY, run TEXT NOT NULL)")
            db.execute("INSERT OR IGNORE INTO deliveries VALUES (?, ?)", (event, run))
            return db.execute("SELECT run FROM deliveries WHERE event = ?", (event,)).fetchone()[0]

    def turn(self, text: str) -> str:
        """A redelivery of finished work gets the same answer. Unfinished work goes on under the same keys."""
        asked = [message["content"] for message in self.history if message["role"] == "user"]
        results = [message["content"] for message in self.history if message["role"] == "tool"]
        ended = asked == [text] and self.history[-1]["role"] == "assistant" and not self.open_calls()
        if ended and any('"status": "refunded"' in result for result in results):
            return self.history[-1]["content"]
        return super().turn(text)


class Fragile(Sturdy):
    deliveries: ClassVar[dict[str, str]] = {}

    def claim(self, event: str, run: str) -> str:
        return self.deliveries.setdefault(event, run)


if __name__ == "__main__":
    serve(Fragile, Sturdy)
