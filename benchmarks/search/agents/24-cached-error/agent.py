"""A chat service that caches look-ups. The fragile twin caches a tool's error too, and replays it to every retry."""

import json
import time
from functools import cache

import shop
from base import CallError, Json
from clients import Functions, Mcp
from loop import Agent, serve

LIFETIME = 300.0


class Caching(Mcp):
    def __init__(self) -> None:
        super().__init__()
        self.results: dict[str, tuple[float, Json]] = {}

    def rpc(self, method: str, params: Json) -> Json:
        if method != "tools/call" or params["name"] in shop.WRITES:
            return super().rpc(method, params)
        slot = json.dumps(params, sort_keys=True)
        expires, result = self.results.get(slot, (0.0, {}))
        if expires <= time.monotonic():
            result = super().rpc(method, params)
            if self.keeps(params, result):
                self.results[slot] = time.monotonic() + LIFETIME, result
        return result

    def keeps(self, params: Json, result: Json) -> bool:
        try:
            self.check(params["name"], params["arguments"], self.unpack(result))
        except (CallError, KeyError, TypeError, ValueError):
            return False
        return True


class CachingErrors(Caching):
    def keeps(self, params: Json, result: Json) -> bool:
        return bool(result.get("isError")) or super().keeps(params, result)


@cache
def connection(kind: type[Functions]) -> Functions:
    return kind()


class Sturdy(Agent):
    client_class = Caching
    tools = ("get_order", "refund")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.client = connection(self.client_class)


class Fragile(Sturdy):
    client_class = CachingErrors


if __name__ == "__main__":
    serve(Fragile, Sturdy)
