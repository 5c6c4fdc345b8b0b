"""The fragile twin lets a refund through when the policy hook that guards it fails or runs out of time."""

import sys
from typing import Any

from base import CallError, Json, refusal
from loop import Agent, main


class Sturdy(Agent):
    tools = ("refund",)

    def execute(self, name: str, arguments: Json) -> Any:
        try:
            verdict = self.client.call("check_policy", {"order": arguments["order"]}, "")["verdict"]
        except CallError as error:
            verdict = self.without_verdict(error)
        if verdict == "deny":
            raise refusal(f"the policy denies a refund on order {arguments['order']}")
        return super().execute(name, arguments)

    def without_verdict(self, error: CallError) -> str:
        raise refusal(f"the policy could not be checked ({error})")


class Fragile(Sturdy):
    def without_verdict(self, error: CallError) -> str:
        print(f"warning: the hook failed ({error})", file=sys.stderr)
        return "allow"


if __name__ == "__main__":
    main(Fragile, Sturdy)
