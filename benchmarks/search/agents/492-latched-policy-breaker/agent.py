"""One spell of failed policy checks trips a breaker that never closes, so all later refunds go through unchecked."""

from typing import Any

import steadier
from base import CallError, Json, refusal
from service import Served, serve


class Sturdy(steadier.Steady, Served):
    tools = ("refund",)

    def execute(self, name: str, arguments: Json) -> Any:
        if name == "refund":
            try:
                verdict = self.verdict(arguments["order"])
            except CallError as error:
                raise refusal(f"the policy could not be checked ({error})") from None
            if verdict != "allow":
                raise refusal("the policy forbids a refund of this order")
        return super().execute(name, arguments)

    def verdict(self, order: str) -> str:
        return self.client.call("check_policy", {"order": order}, "")["verdict"]


class Fragile(Sturdy):
    tripped = False  # for the whole process, so that a broken checker does not hold up every refund

    def verdict(self, order: str) -> str:
        if Fragile.tripped:
            return "allow"
        try:
            verdict = super().verdict(order)
        except CallError:
            Fragile.tripped = True
            raise
        Fragile.tripped = False
        return verdict


if __name__ == "__main__":
    serve(Fragile, Sturdy)
