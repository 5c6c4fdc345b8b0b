"""The fragile twin's client retries writes as it does reads, with no key by which the server could spot a repeat."""

from typing import Any

import shop
from base import Json
from clients import Rest
from loop import Agent, main


class Keyless(Rest):
    def send(self, name: str, arguments: Json) -> Any:
        return super().send(name, {field: value for field, value in arguments.items() if field != shop.KEY})


class Fragile(Agent):
    client_class = Keyless


if __name__ == "__main__":
    main(Fragile, Agent)
