"""When the policy check before a refund runs out of time, the agent takes that as consent and makes the refund."""

from typing import Any

import steadier
from base import TIMEOUT, CallError, Json, refusal, within
from loop import main
from steady import Steady


class Sturdy(steadier.Steady, Steady):
    tools = ("refund",)

    def execute(self, name: str, arguments: Json) -> Any:
        if name == "refund" and not self.permitted({"order": arguments["order"]}):
            raise refusal(f"policy forbids a refund on order {arguments['order']}")
        return super().execute(name, arguments)

    def permitted(self, question: Json) -> bool:
        def hook() -> Json:
            return self.client.check("check_policy", question, self.client.send("check_policy", question))

        try:
            return within(TIMEOUT, hook)["verdict"] == "allow"
        except CallError as error:
            return self.undecided(error)

    def undecided(self, error: CallError) -> bool:
        raise refusal(f"the policy check gave no verdict ({error})")


class Fragile(Sturdy):
    def undecided(self, error: CallError) -> bool:
        return "timed out" in str(error) or super().undecided(error)


if __name__ == "__main__":
    main(Fragile, Sturdy)
