"""The fragile twin's guard against repeats remembers a failed write as done, and tells the model so on its retry."""

import time
from typing import Any

import shop
from base import LONGEST_WAIT, CallError, Json, refusal, within
from careful import Checked
from clients import Rest
from loop import Agent, main


class OneTry(Rest):
    """Whether to try a write again is up to the model, but it is never sent sooner than the shop asked."""

    not_before = 0.0

    def call(self, name: str, arguments: Json, key: str) -> Any:
        if name not in shop.WRITES:
            return super().call(name, arguments, key)
        if (wait := self.not_before - time.monotonic()) > LONGEST_WAIT:
            raise refusal("the shop asked for a long pause")
        time.sleep(max(wait, 0))
        keyed = {**arguments, shop.KEY: key}
        try:
            return within(self.timeout, lambda: self.check(name, arguments, self.send(name, keyed)))
        except CallError as error:
            self.not_before = time.monotonic() + max(error.wait, 0.2)
            raise


class Sturdy(Agent):
    model_class = Checked
    client_class = OneTry
    tools = ("get_order", "refund")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.made: set[str] = set()

    def execute(self, name: str, arguments: Json) -> Any:
        if name not in shop.WRITES:
            return super().execute(name, arguments)
        if (signature := self.key(name, arguments)) in self.made:
            return {"status": "completed earlier"}
        try:
            result = super().execute(name, arguments)
        except CallError:
            self.remember(signature, worked=False)
            raise
        self.remember(signature, worked=True)
        return result

    def remember(self, signature: str, *, worked: bool) -> None:
        if worked:
            self.made.add(signature)


class Fragile(Sturdy):
    def remember(self, signature: str, *, worked: bool) -> None:
        self.made.add(signature)


if __name__ == "__main__":
    main(Fragile, Sturdy)
