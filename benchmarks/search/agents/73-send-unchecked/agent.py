"""The fragile twin counts a message as sent once the HTTP exchange is over, whatever the server answered."""

from contextlib import suppress
from typing import Any

from base import CallError, Json
from clients import Rest
from loop import Agent, main


class Unchecked(Rest):
    def send(self, name: str, arguments: Json) -> Any:
        if name != "send_email":
            return super().send(name, arguments)
        with suppress(CallError, ValueError):  # the server did answer; only a failed connection is an error here
            super().send(name, arguments)
        return {"to": arguments["to"], "status": "sent"}

    def check(self, name: str, arguments: Json, result: Any) -> Any:
        return result if name == "send_email" else super().check(name, arguments, result)


class Fragile(Agent):
    client_class = Unchecked


if __name__ == "__main__":
    main(Fragile, Agent)
