"""Errors name the MCP server by its full URL, so the access token in that URL reaches the model and the user."""

import json
import os
from typing import Any
from urllib.parse import urlencode

from base import CallError, Json, post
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

    def exchange(self, message: Json) -> Json:
        headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
        if self.session:
            headers["Mcp-Session-Id"] = self.session
        try:
            with post(self.url, message, headers) as response:
                self.session = response.headers.get("Mcp-Session-Id", self.session)
                if "id" not in message:
                    return {}
                streamed = response.headers.get_content_type() == "text/event-stream"
                frames = (line[5:] for line in response if line.startswith(b"data:")) if streamed else [response.read()]
                for frame in frames:
                    reply = json.loads(frame.strip() or "{}")
                    if "method" not in reply and reply.get("id") == message["id"]:
                        return reply
        except CallError as error:
            if error.status == 404:
                self.ready, error.transient = False, True
            raise
        raise ConnectionError("the connection ended with no reply")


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
