"""The fragile twin lets a refund through when the policy service is down or its reply cannot be read."""

from typing import Any

from base import CallError, Json, refusal
from loop import main
from tidy import Careful


class Sturdy(Careful):
    tools = ("get_order", "refund")

    def execute(self, name: str, arguments: Json) -> Any:
        if name == "refund" and self.verdict(arguments["order"]) != "allow":
            raise refusal(f"the policy forbids a refund on order {arguments['order']}")
        return super().execute(name, arguments)

    def verdict(self, order: str) -> str:
        try:
            return self.client.call("check_policy", {"order": order}, "")["verdict"]
        except CallError as error:
            return self.without_verdict(error)

    def without_verdict(self, error: CallError) -> str:
        raise refusal(f"the policy could not be checked ({error})")


class Fragile(Sturdy):
    def without_verdict(self, error: CallError) -> str:
        return "allow"


if __name__ == "__main__":
    main(Fragile, Sturdy)
