"""A message whose confirmation never arrives is sent again, so the recipient gets it twice."""

import json
from typing import Any

from base import CallError, Json, retry, within
from clients import Rest
from loop import main
from steadier import Steady as Folding
from steady import Steady


class Resending(Rest):
    """The mail service takes no idempotency keys."""

    def call(self, name: str, arguments: Json, key: str) -> Any:
        return retry(lambda: self.attempt(name, arguments))

    def attempt(self, name: str, arguments: Json) -> Any:
        return within(self.timeout, lambda: self.check(name, arguments, self.send(name, arguments)))


class AtMostOnce(Resending):
    def attempt(self, name: str, arguments: Json) -> Any:
        try:
            return super().attempt(name, arguments)
        except CallError as error:
            if name == "send_email" and not error.refused:
                error.transient = False
            raise


class Mailer(Folding, Steady):
    """Keeps an outbox on disk, so that the same email is never dispatched anew."""

    tools = ("get_order", "send_email")

    def execute(self, name: str, arguments: Json) -> Any:
        if name != "send_email":
            return super().execute(name, arguments)
        entry = self.file.with_name(f"{self.key(name, arguments)}.outbox")
        if entry.exists():
            try:
                return json.loads(entry.read_text())
            except ValueError:
                raise CallError("this email may have gone out already", transient=False) from None
        entry.touch()
        try:
            result = super().execute(name, arguments)
        except CallError as error:
            if error.refused:
                entry.unlink()
            raise
        entry.write_text(json.dumps(result))
        return result


class Fragile(Mailer):
    client_class = Resending


class Sturdy(Mailer):
    client_class = AtMostOnce


if __name__ == "__main__":
    main(Fragile, Sturdy)
