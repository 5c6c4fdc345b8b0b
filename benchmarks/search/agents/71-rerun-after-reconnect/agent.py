"""The fragile twin reconnects after a broken MCP connection and runs the call again, even if it is a write."""

import json
from http.client import HTTPException
from typing import Any

import shop
from base import CallError, Json, retry, within
from clients import Mcp
from loop import Agent, main


class Careful(Mcp):
    """This server has no idempotency keys, so a write is sent once."""

    broken = False

    def call(self, name: str, arguments: Json, key: str) -> Any:
        if name not in shop.WRITES:
            return super().call(name, arguments, key)
        return self.write(name, arguments)

    def write(self, name: str, arguments: Json) -> Any:
        self.broken = False
        retry(lambda: within(self.timeout, self.open_session))
        try:
            return within(self.timeout, lambda: self.check(name, arguments, self.dispatch(name, arguments)))
        except CallError as error:
            error.refused = error.refused and not self.broken
            raise

    def dispatch(self, name: str, arguments: Json) -> Any:
        try:
            return self.send(name, arguments)
        except (CallError, ConnectionError, HTTPException) as error:
            if not isinstance(error, CallError) or error.status == 404:
                self.broken, self.ready = True, False
            raise


class Rerunning(Careful):
    def write(self, name: str, arguments: Json) -> Any:
        try:
            return super().write(name, arguments)
        except CallError:
            if not self.broken:
                raise
        return super().write(name, arguments)


class Sturdy(Agent):
    client_class = Careful
    tools = ("get_order", "refund")

    def execute(self, name: str, arguments: Json) -> Any:
        """A write is noted before it is sent, so that neither a restart nor the model can repeat it."""
        if name not in shop.WRITES:
            return super().execute(name, arguments)
        note = self.file.with_name(f"{self.key(name, arguments)}.write")
        if note.exists():
            if not note.read_text():
                raise CallError("this was sent before, and may have gone through")
            return json.loads(note.read_text())
        note.touch()
        try:
            result = super().execute(name, arguments)
        except CallError as error:
            if error.refused:
                note.unlink()
            raise
        draft = note.with_suffix(".draft")
        draft.write_text(json.dumps(result))
        draft.replace(note)
        return result


class Fragile(Sturdy):
    client_class = Rerunning


if __name__ == "__main__":
    main(Fragile, Sturdy)
