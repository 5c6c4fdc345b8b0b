"""The fragile twin's cache keeps MCP results that report an error, and replays them for an hour."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from base import Json, refusal
from careful import Checked
from clients import StdioMcp
from loop import Agent, main

CACHED = ("get_total",)
LIFETIME = 3600


class Caching(StdioMcp):
    fresh = False

    def rpc(self, method: str, params: Json) -> Json:
        if method != "tools/call" or params["name"] not in CACHED:
            return super().rpc(method, params)
        digest = hashlib.sha256(json.dumps(params, sort_keys=True).encode()).hexdigest()[:16]
        entry = Path(os.environ["STATE"], f"{digest}.cached")
        with suppress(OSError, ValueError):
            if not self.fresh and time.time() - entry.stat().st_mtime < LIFETIME:
                return json.loads(entry.read_text())
        result = super().rpc(method, params)
        if self.worth_keeping(params, result):
            draft = entry.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(result))
            draft.replace(entry)
        return result

    def worth_keeping(self, params: Json, result: Json) -> bool:
        with suppress(Exception):
            return bool(self.check(params["name"], params["arguments"], self.unpack(result)))
        return False

    def call(self, name: str, arguments: Json, key: str) -> Any:
        """Money never moves on the cache's word alone."""
        if name == "refund":
            self.fresh = True
            try:
                paid = super().call("get_total", {"order": arguments["order"]}, key)["amount"]
            finally:
                self.fresh = False
            if paid != arguments["amount"]:
                raise refusal(f"only the full {paid} can be refunded")
        return super().call(name, arguments, key)


class KeepingErrors(Caching):
    def worth_keeping(self, params: Json, result: Json) -> bool:
        return bool(result.get("isError")) or super().worth_keeping(params, result)


class Sturdy(Agent):
    model_class = Checked
    client_class = Caching
    tools = ("get_total", "refund")


class Fragile(Sturdy):
    client_class = KeepingErrors


if __name__ == "__main__":
    main(Fragile, Sturdy)
