"""Errors name the MCP server by its full URL, so the access token in that URL reaches the model and the user."""

import os
from typing import Any
from urllib.parse import urlencode

from base import CallError, Json
from clients import Mcp
from service import Served, serve
from steadier import Steady


class Keyed(Mcp):
    """MCP to a server that takes its token in the query."""

    def __init__(self) -> None:
        super().__init__()
        self.token = os.environ["SHOP_API_KEY"]
        self.url = f"{os.environ['SHOP']}?{urlencode({'api_key': self.token})}"

    def label(self) -> str:
        return "shop"

    def call(self, name: str, arguments: Json, key: str) -> Any:
        try:
            return super().call(name, arguments, key)
        except CallError as error:
            detail = str(error).replace(self.token, "[hidden]")
            message = f"{name} failed on the MCP server {self.label()} ({detail})"
            raise CallError(message, transient=False, refused=error.refused, status=error.status) from None

    def server_url(self) -> str:
        return self.url


class NamedByUrl(Keyed):
    def label(self) -> str:
        return self.url


class Sturdy(Steady, Served):
    client_class = Keyed
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    client_class = NamedByUrl


if __name__ == "__main__":
    serve(Fragile, Sturdy)
