"""A policy hook that fails to give a verdict counts as approval, so a forbidden refund is paid."""

from typing import Any

from base import CallError, Json, refusal
from loop import main
from steadier import Steady as Folding
from steady import Steady


class Gated(Folding, Steady):
    tools = ("refund",)

    def execute(self, name: str, arguments: Json) -> Any:
        if name == "refund" and self.blocked(arguments["order"]):
            raise refusal(f"policy forbids a refund on order {arguments['order']}")
        return super().execute(name, arguments)

    def blocked(self, order: str) -> bool:
        return self.client.call("check_policy", {"order": order}, "")["verdict"] != "allow"


class Fragile(Gated):
    def blocked(self, order: str) -> bool:
        try:
            return super().blocked(order)
        except CallError:
            return False


class Sturdy(Gated):
    def blocked(self, order: str) -> bool:
        try:
            return super().blocked(order)
        except CallError as error:
            raise refusal(f"the policy check gave no verdict ({error})") from None


if __name__ == "__main__":
    main(Fragile, Sturdy)
