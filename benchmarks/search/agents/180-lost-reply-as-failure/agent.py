"""The fragile twin takes a write that failed after it was sent for one that never happened, so it is made again."""

import json
from typing import Any

import desk
import shop
from base import CallError, Json, retry, within
from careful import Checked
from clients import Mcp
from loop import Agent, main

TURNED_AWAY = (400, 401, 403, 429)


class Desk(Mcp):
    """The help desk takes no idempotency key, so a write is sent again only if it was turned away."""

    def call(self, name: str, arguments: Json, key: str) -> Any:
        return retry(lambda: self.write(name, arguments)) if name in shop.WRITES else super().call(name, arguments, key)

    def write(self, name: str, arguments: Json) -> Any:
        try:
            return within(self.timeout, lambda: self.check(name, arguments, self.send(name, arguments)))
        except CallError as error:
            error.refused = error.status in TURNED_AWAY
            error.transient = error.transient and error.refused
            raise


class Sturdy(Agent):
    model_class = Checked
    client_class = Desk

    def specs(self) -> list[Json]:
        return [shop.describe(tool) for tool in desk.TOOLS]

    def execute(self, name: str, arguments: Json) -> Any:
        if name not in shop.WRITES:
            return super().execute(name, arguments)
        receipt = self.file.with_suffix(f".{self.key(name, arguments)}")
        if receipt.exists():
            if not (text := receipt.read_text()):
                raise CallError("this was sent before, and may have gone through: look it up instead")
            return text
        receipt.touch()
        try:
            result = super().execute(name, arguments)
        except CallError as error:
            error.refused = self.had_no_effect(error)
            if error.refused:
                receipt.unlink()
            raise
        receipt.write_text(json.dumps(result))
        return result

    def had_no_effect(self, error: CallError) -> bool:
        return error.refused


class Fragile(Sturdy):
    def had_no_effect(self, error: CallError) -> bool:
        return True


if __name__ == "__main__":
    main(Fragile, Sturdy)
