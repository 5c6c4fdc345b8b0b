"""Bug: the tool server's access token is fetched once and kept after a 401, so every later call is refused too."""

import json
import os
from typing import Any
from urllib.parse import urlencode

import shop
import steadier
from base import CallError, Json, post
from clients import Rest
from service import Served, serve

TOKENS: dict[str, str] = {}  # by server


class Authorized(Rest):
    def token(self, server: str) -> str:
        if server not in TOKENS:
            try:
                with post(f"{server}/token", {}, {}) as reply:
                    token = json.load(reply)["access_token"]
            except (CallError, OSError, ValueError, KeyError, TypeError) as error:
                wait = getattr(error, "wait", 0)
                again = getattr(error, "transient", True)
                raise CallError(f"no token: {error}", transient=again, refused=True, wait=wait) from None
            if not isinstance(token, str) or not token.isalnum() or len(token) != 32:
                raise CallError("the token is invalid", refused=True)
            TOKENS[server] = token
        return TOKENS[server]

    def send(self, name: str, arguments: Json) -> Any:
        server, body = os.environ["SHOP"], dict(arguments)
        headers = {"Authorization": f"Bearer {self.token(server)}"}
        if name in shop.WRITES:
            headers["Idempotency-Key"] = body.pop(shop.KEY)
        url = f"{server}/{name}" if name in shop.WRITES else f"{server}/{name}?{urlencode(body)}"
        try:
            with post(url, body if name in shop.WRITES else None, headers) as reply:
                return json.load(reply)
        except CallError as error:
            if error.status == 401:
                self.rejected(server, error)
            raise

    def rejected(self, server: str, error: CallError) -> None:
        TOKENS.pop(server, None)
        error.transient = True


class AuthorizedOnce(Authorized):
    def rejected(self, server: str, error: CallError) -> None:
        pass


class Sturdy(steadier.Steady, Served):
    client_class = Authorized
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    client_class = AuthorizedOnce


if __name__ == "__main__":
    serve(Fragile, Sturdy)
