"""The fragile twin takes a failed request for the answer "not found", and keeps that in its cache for days."""

import time
from typing import Any

from base import CallError, Json, refusal
from loop import Agent, main

KEEP = 3 * 24 * 3600


class Sturdy(Agent):
    tools = ("get_order", "refund")

    def execute(self, name: str, arguments: Json) -> Any:
        if name != "get_order":
            return super().execute(name, arguments)
        entry = self.file.with_name(f"{self.key(name, arguments)}.missing")
        if entry.exists() and time.time() - entry.stat().st_mtime < KEEP:
            raise refusal(f"there is no order {arguments['order']}")
        try:
            return super().execute(name, arguments)
        except CallError as error:
            if self.is_missing(error, arguments["order"]):
                entry.touch()
            raise

    def is_missing(self, error: CallError, order: str) -> bool:
        return error.status == 400 and f"there is no order {order}" in str(error)


class Fragile(Sturdy):
    def is_missing(self, error: CallError, order: str) -> bool:
        return not any(sign in str(error) for sign in ("timed out", "HTTP 429"))


if __name__ == "__main__":
    main(Fragile, Sturdy)
