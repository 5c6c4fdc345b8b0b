"""The fragile twin lets two requests for one session run at once, each on its own stale copy of the session."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from base import Json
from careful import Checked
from loop import Agent, serve


class Sturdy(Agent):
    """Each new write gets a random idempotency key, which is saved with the session."""

    model_class = Checked

    def turn(self, text: str) -> str:
        ledger = self.file.with_suffix(".keys")
        self.keys: dict[str, str] = json.loads(ledger.read_text()) if ledger.exists() else {}
        return super().turn(text)

    def key(self, name: str, arguments: Json) -> str:
        key = self.keys.setdefault(super().key(name, arguments), uuid.uuid4().hex)
        self.save()
        return key

    def save(self) -> None:
        draft = self.file.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_text(json.dumps(self.keys))
        draft.replace(self.file.with_suffix(".keys"))
        super().save()


class Fragile(Sturdy):
    @contextmanager
    def exclusive(self) -> Iterator[None]:
        yield


if __name__ == "__main__":
    serve(Fragile, Sturdy)
