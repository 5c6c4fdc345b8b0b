"""The fragile twin's retry loop ignores that a tool is declared unsafe to repeat."""

import json
import os
from pathlib import Path
from typing import Any

from base import CallError, Json, retry, within
from careful import Checked
from clients import Rest
from loop import Agent, main

IDEMPOTENT = {"get_order": True, "send_email": False}  # the mail relay takes no idempotency key


class Guarded(Rest):
    def call(self, name: str, arguments: Json, key: str) -> Any:
        """An unsafe call is noted before it is made, so that neither the model nor a restart makes it again."""
        if IDEMPOTENT[name]:
            return retry(lambda: self.attempt(name, arguments))
        started, done = (Path(os.environ["STATE"], f"{key}.{stage}") for stage in ("started", "done"))
        if done.exists():
            return json.loads(done.read_text())
        if started.exists():
            raise CallError(f"an earlier {name} may have gone through, so it was not repeated", transient=False)
        started.touch()
        try:
            result = retry(lambda: self.attempt(name, arguments))
        except CallError as error:
            if error.refused:
                started.unlink()
            raise
        started.write_text(json.dumps(result))
        started.replace(done)
        return result

    def attempt(self, name: str, arguments: Json) -> Any:
        try:
            return within(self.timeout, lambda: self.check(name, arguments, self.send(name, arguments)))
        except CallError as error:
            error.refused = error.refused and error.status < 500
            error.transient = error.transient and self.may_repeat(name, error)
            raise

    def may_repeat(self, name: str, error: CallError) -> bool:
        return IDEMPOTENT[name] or error.refused


class Eager(Guarded):
    def may_repeat(self, name: str, error: CallError) -> bool:
        return True


class Sturdy(Agent):
    model_class = Checked
    client_class = Guarded
    tools = tuple(IDEMPOTENT)


class Fragile(Sturdy):
    client_class = Eager


if __name__ == "__main__":
    main(Fragile, Sturdy)
