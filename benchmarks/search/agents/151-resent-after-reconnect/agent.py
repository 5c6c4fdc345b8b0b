"""The fragile twin reconnects after a broken MCP connection and sends the call again, even if it is a write."""

import json
import os
from http.client import HTTPException
from pathlib import Path
from typing import Any

import shop
from base import TIMEOUT, CallError, Json, retry, within
from careful import Checked
from clients import Mcp
from loop import Agent, main


class Held(Mcp):
    """Like most MCP clients it has no idempotency keys to send, so it keeps a journal of its writes."""

    timeout = 3 * TIMEOUT

    def call(self, name: str, arguments: Json, key: str) -> Any:
        if name not in shop.WRITES:
            return super().call(name, arguments, key)
        entry = Path(os.environ["STATE"], f"{key}.write")
        if entry.exists():
            if known := entry.read_text():
                return json.loads(known)
            raise CallError("this was sent before and may have gone through", transient=False)
        return retry(lambda: self.write(name, arguments, entry))

    def write(self, name: str, arguments: Json, entry: Path) -> Any:
        within(self.timeout, self.open_session)
        entry.touch()
        try:
            result = within(self.timeout, lambda: self.check(name, arguments, self.send(name, arguments)))
        except CallError as error:
            if error.refused and error.status < 500:
                entry.unlink()
            else:
                error.transient = error.refused = False
            raise
        draft = entry.with_suffix(".new")
        draft.write_text(json.dumps(result))
        draft.replace(entry)
        return result

    def send(self, name: str, arguments: Json) -> Any:
        try:
            return super().send(name, arguments)
        except (OSError, HTTPException):
            self.ready = False
            if not self.may_resend(name):
                raise
            return super().send(name, arguments)

    def may_resend(self, name: str) -> bool:
        return name not in shop.WRITES


class Resending(Held):
    def may_resend(self, name: str) -> bool:
        return True


class Sturdy(Agent):
    model_class = Checked
    client_class = Held
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    client_class = Resending


if __name__ == "__main__":
    main(Fragile, Sturdy)
