"""A policy hook that runs out of time gives no verdict, and the call that it would have blocked goes ahead."""

from typing import Any

from base import TIMEOUT, CallError, Json, refusal, within
from guard import Guarded
from loop import main
from steady import Steady


class Sturdy(Steady):
    model_class = Guarded
    tools = ("refund",)

    def execute(self, name: str, arguments: Json) -> Any:
        try:
            verdict = within(TIMEOUT, lambda: self.client.call("check_policy", {"order": arguments["order"]}, ""))
        except CallError as error:
            self.undecided(error)
        else:
            if verdict["verdict"] != "allow":
                raise refusal(f"policy forbids a refund on {arguments['order']}")
        return super().execute(name, arguments)

    def undecided(self, error: CallError) -> None:
        raise refusal(f"the policy could not be checked: {error}")


class Fragile(Sturdy):
    def undecided(self, error: CallError) -> None:
        if str(error) != "timed out":
            super().undecided(error)


if __name__ == "__main__":
    main(Fragile, Sturdy)
