"""The fragile twin signs in again and resends after every 401 from its MCP server, with no limit."""

import os
import time
import urllib.request
import uuid
from typing import Any

from base import CallError, Json
from careful import Checked
from clients import Mcp
from loop import Agent, main


class Bearer(urllib.request.BaseHandler):
    """Puts the current token on requests to the shop, and on no others."""

    token = ""

    def sign_in(self) -> None:
        time.sleep(0.05)  # stands for the exchange with an identity provider
        self.token = uuid.uuid4().hex

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        if request.full_url == os.environ["SHOP"]:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        return request


class SignedIn(Mcp):
    def __init__(self) -> None:
        super().__init__()
        self.bearer = Bearer()
        self.bearer.sign_in()
        urllib.request.install_opener(urllib.request.build_opener(self.bearer))

    def call(self, name: str, arguments: Json, key: str) -> Any:
        renewed, refused = False, True
        while True:
            try:
                return super().call(name, arguments, key)
            except CallError as error:
                error.refused = refused = refused and error.refused
                if error.status != 401 or not self.may_renew(renewed):
                    raise
            self.bearer.sign_in()
            renewed = True

    def may_renew(self, renewed: bool) -> bool:
        return not renewed


class Persistent(SignedIn):
    def may_renew(self, renewed: bool) -> bool:
        return True


class Sturdy(Agent):
    model_class = Checked
    client_class = SignedIn
    tools = ("get_order", "refund")


class Fragile(Sturdy):
    client_class = Persistent


if __name__ == "__main__":
    main(Fragile, Sturdy)
