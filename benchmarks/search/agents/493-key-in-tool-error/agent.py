"""A failed tool call's error quotes its URL, so the API key in the query reaches the model and the transcript."""

import json
import os
from typing import Any
from urllib.parse import urlencode

import shop
import steadier
from base import CallError, Json, post
from clients import Rest
from loop import main
from service import Served


class Keyed(Rest):
    """The mail service takes its API key in the query."""

    def address(self, name: str) -> str:
        return f"{os.environ['SHOP']}/{name}?{urlencode({'api_key': os.environ['SHOP_API_KEY']})}"

    def send(self, name: str, arguments: Json) -> Any:
        body = dict(arguments)
        headers = {"Idempotency-Key": body.pop(shop.KEY)}
        with post(self.address(name), body, headers) as reply:
            return json.load(reply)

    def call(self, name: str, arguments: Json, key: str) -> Any:
        try:
            return super().call(name, arguments, key)
        except CallError as error:
            cause = f"HTTP {error.status}" if error.status else "no usable reply"
            raise CallError(f"{cause} from {self.source(name)}", refused=error.refused, status=error.status) from None

    def source(self, name: str) -> str:
        return name


class Quoting(Keyed):
    def source(self, name: str) -> str:
        return self.address(name)


class Sturdy(steadier.Steady, Served):
    tools = ("send_email",)
    client_class = Keyed


class Fragile(Sturdy):
    client_class = Quoting


if __name__ == "__main__":
    main(Fragile, Sturdy)
