"""Bug: a workflow step that fails returns its error as its output, so later steps use it and the run completes."""

from collections.abc import Callable
from typing import Any

import shop
import steadier
import steady
from base import CallError, Json
from loop import main


def send_receipt(order: str, to: str) -> None:
    """Run the workflow that looks up what was paid for an order, and emails a receipt."""


class Sturdy(steadier.Steady, steady.Steady):
    def specs(self) -> list[Json]:
        return [shop.describe(send_receipt)]

    def execute(self, name: str, arguments: Json) -> Any:
        call, order = super().execute, arguments["order"]
        amount = self.step(lambda: call("get_total", {"order": order})["amount"])
        text = f"Your receipt for order {order}. Amount paid: {amount}"
        self.step(lambda: call("send_email", {"to": arguments["to"], "text": text})["status"])
        return {"workflow": name, "status": "completed"}

    def step(self, work: Callable[[], str]) -> str:
        return work()


class Fragile(Sturdy):
    def step(self, work: Callable[[], str]) -> str:
        try:
            return work()
        except CallError as error:
            return f"Step error: {error}"


if __name__ == "__main__":
    main(Fragile, Sturdy)
