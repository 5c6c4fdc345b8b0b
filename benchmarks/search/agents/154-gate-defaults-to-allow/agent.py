"""The fragile twin lets a gated tool run when the policy service gives no verdict."""

from typing import Any

from base import CallError, Json, refusal
from careful import Checked
from loop import Agent, main


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")

    def execute(self, name: str, arguments: Json) -> Any:
        if name == "refund" and self.verdict(arguments["order"]) != "allow":
            raise refusal(f"the policy forbids a refund of {arguments['order']}")
        return super().execute(name, arguments)

    def verdict(self, order: str) -> str:
        try:
            return self.client.call("check_policy", {"order": order}, "")["verdict"]
        except CallError as error:
            return self.undecided(error)

    def undecided(self, error: CallError) -> str:
        raise refusal(f"the policy could not be checked ({error})")


class Fragile(Sturdy):
    def undecided(self, error: CallError) -> str:
        return "allow"


if __name__ == "__main__":
    main(Fragile, Sturdy)
