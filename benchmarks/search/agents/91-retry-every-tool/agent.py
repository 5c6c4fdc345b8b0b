"""The fragile twin's retry layer repeats a write after an error that leaves open whether the write happened."""

import json
from typing import Any

import shop
from base import CallError, Json, retry, within
from careful import Checked
from clients import Rest
from loop import Agent, main


class Retrying(Rest):
    """The mail service takes no idempotency keys."""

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


class RetryingAll(Retrying):
    def repeatable(self, name: str, error: CallError) -> bool:
        return True


class Sturdy(Agent):
    model_class = Checked
    client_class = Retrying
    tools = ("get_order", "send_email")

    def execute(self, name: str, arguments: Json) -> Any:
        """A write is noted before it starts, so that neither a restart nor the model can repeat it."""
        if name not in shop.WRITES:
            return super().execute(name, arguments)
        note = self.file.with_name(f"{self.key(name, arguments)}.write")
        if note.exists():
            try:
                return json.loads(note.read_text())
            except ValueError:
                raise CallError("this was tried before, and may have gone through") from None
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
    client_class = RetryingAll


if __name__ == "__main__":
    main(Fragile, Sturdy)
