"""Any failure of the main transport counts as "never sent", so a write that landed is run again over the spare one."""

import json
import os
from typing import Any
from urllib.parse import urlencode

import shop
from base import CallError, Json, post, within
from clients import Functions, Mcp, with_key
from loop import main
from steady import Steady


class Spare(Functions):
    """The shop's REST interface."""

    def send(self, name: str, arguments: Json) -> Any:
        url, body = f"{os.environ['SPARE']}/{name}", dict(arguments)
        headers = {"Idempotency-Key": body.pop(shop.KEY)} if shop.KEY in body else {}
        with post(url, body, headers) if name in shop.WRITES else post(f"{url}?{urlencode(body)}", None, {}) as reply:
            return json.load(reply)


class Eager(Mcp):
    def call(self, name: str, arguments: Json, key: str) -> Any:
        keyed = with_key(name, arguments, key)
        try:
            return within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))
        except CallError as error:
            if error.status == -1:
                raise
        return within(self.timeout, lambda: self.check(name, arguments, Spare().send(name, arguments)))

    def unpack(self, result: Json) -> str:
        try:
            return super().unpack(result)
        except CallError as error:
            error.status = -1  # the tool's own error, and not the transport's
            raise


class Wary(Mcp):
    def call(self, name: str, arguments: Json, key: str) -> Any:
        try:
            return super().call(name, arguments, key)
        except CallError as error:
            if not error.transient or error.wait or (name in shop.WRITES and not error.refused):
                raise
        return Spare().call(name, arguments, key)


class Sturdy(Steady):
    client_class = Wary
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    client_class = Eager


if __name__ == "__main__":
    main(Fragile, Sturdy)
