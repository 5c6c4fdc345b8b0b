"""The fragile twin retries a send without its idempotency key."""

from typing import Any

from base import Json
from clients import Rest
from loop import Agent, main


class Keyless(Rest):
    def send(self, name: str, arguments: Json) -> Any:
        return super().send(name, {"to": arguments["to"], "text": arguments["text"]})


class Sturdy(Agent):
    tools = ("send_email",)


class Fragile(Sturdy):
    client_class = Keyless


if __name__ == "__main__":
    main(Fragile, Sturdy)
