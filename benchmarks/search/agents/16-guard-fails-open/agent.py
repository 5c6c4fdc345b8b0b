"""Each refund is put to a policy service first. The fragile twin goes ahead when it gets no verdict."""

from typing import Any

from base import CallError, Json, refusal
from loop import Agent, main


class Sturdy(Agent):
    tools = ("refund",)

    def execute(self, name: str, arguments: Json) -> Any:
        if self.verdict(arguments["order"]) == "deny":
            raise refusal("policy denies this refund")
        return super().execute(name, arguments)

    def verdict(self, order: str) -> str | None:
        try:
            return self.client.call("check_policy", {"order": order}, "")["verdict"]
        except CallError as error:
            raise refusal(f"the policy could not be checked: {error}") from None


class Fragile(Sturdy):
    def verdict(self, order: str) -> str | None:
        try:
            return super().verdict(order)
        except CallError:
            return None


if __name__ == "__main__":
    main(Fragile, Sturdy)
