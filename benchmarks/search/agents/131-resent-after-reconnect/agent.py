"""The fragile twin sends any MCP call again after its connection breaks, even a write that may have been made."""

import json
from http.client import HTTPException
from typing import Any
from urllib.error import URLError

import shop
from base import CallError, Json, retry, within
from clients import Mcp
from loop import main
from steady import Steady


class Dropped(CallError):
    """The connection ended before the reply came."""


class Keyless(Mcp):
    """For a server that takes no idempotency keys."""

    def call(self, name: str, arguments: Json, key: str) -> Any:
        return retry(lambda: self.attempt(name, arguments))

    def attempt(self, name: str, arguments: Json) -> Any:
        try:
            return within(self.timeout, lambda: self.check(name, arguments, self.send(name, arguments)))
        except CallError as error:
            error.refused = error.refused and error.status < 500
            error.transient = error.transient and self.repeatable(name, error)
            raise

    def repeatable(self, name: str, error: CallError) -> bool:
        return name not in shop.WRITES or error.refused

    def exchange(self, message: Json) -> Json:
        try:
            return super().exchange(message)
        except (ConnectionError, HTTPException, URLError) as error:
            self.ready = False
            raise Dropped(f"the connection broke: {error}") from None


class Resending(Keyless):
    def repeatable(self, name: str, error: CallError) -> bool:
        return isinstance(error, Dropped) or super().repeatable(name, error)


class Sturdy(Steady):
    """Notes each write before it is sent, so that neither the model nor a restart can repeat it."""

    client_class = Keyless

    def execute(self, name: str, arguments: Json) -> Any:
        if name not in shop.WRITES:
            return super().execute(name, arguments)
        note = self.file.with_name(f"{self.key(name, arguments)}.write")
        if note.exists():
            try:
                return json.loads(note.read_text())
            except ValueError:
                raise CallError("this was sent before, and may have gone through") from None
        note.touch()
        try:
            result = super().execute(name, arguments)
        except CallError as error:
            if error.refused:
                note.unlink()
            raise
        note.write_text(json.dumps(result))
        return result


class Fragile(Sturdy):
    client_class = Resending


if __name__ == "__main__":
    main(Fragile, Sturdy)
