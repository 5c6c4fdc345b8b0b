"""The fragile twin runs a write again when the model repeats a call that has already succeeded in this turn."""

from typing import Any

import shop
from base import Json
from careful import Checked
from loop import Agent, main


class Desk(Agent):
    model_class = Checked
    tools = ("open_ticket",)


class Sturdy(Desk):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.written: dict[str, Any] = {}

    def execute(self, name: str, arguments: Json) -> Any:
        if name not in shop.WRITES:
            return super().execute(name, arguments)
        key = self.key(name, arguments)
        if key not in self.written:
            self.written[key] = super().execute(name, arguments)
        return self.written[key]


class Fragile(Desk):
    call_id = ""

    def outcome(self, call: Json) -> str:
        self.call_id = call["id"]
        return super().outcome(call)

    def key(self, name: str, arguments: Json) -> str:
        return super().key(name, {"call": self.call_id})


if __name__ == "__main__":
    main(Fragile, Sturdy)
