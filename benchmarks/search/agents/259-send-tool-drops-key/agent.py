"""Bug: the toolkit leaves the idempotency key out of a send, so a retry after a timeout delivers a second email."""

from typing import Any

import shop
import steadier
import steady
from base import Json
from clients import Mcp
from loop import main


class Toolkit(Mcp):
    def send(self, name: str, arguments: Json) -> Any:
        known = shop.describe(shop.TOOLS[name])["parameters"]["properties"]
        return super().send(name, {field: value for field, value in arguments.items() if field in known})


class Sturdy(steadier.Steady, steady.Steady):
    client_class = Mcp
    tools = ("get_order", "send_email")


class Fragile(Sturdy):
    client_class = Toolkit


if __name__ == "__main__":
    main(Fragile, Sturdy)
