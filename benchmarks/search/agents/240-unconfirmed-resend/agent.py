"""A message that is not confirmed in time is sent again with nothing to mark it as a repeat, so it arrives twice."""

from typing import Any

import shop
from base import Json
from clients import Rest
from loop import main
from steadier import Steady as Folding
from steady import Steady


class Unkeyed(Rest):
    def send(self, name: str, arguments: Json) -> Any:
        return super().send(name, {field: value for field, value in arguments.items() if field != shop.KEY})


class Sturdy(Folding, Steady):
    tools = ("get_order", "send_email")


class Fragile(Sturdy):
    client_class = Unkeyed


if __name__ == "__main__":
    main(Fragile, Sturdy)
