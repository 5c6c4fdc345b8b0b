"""The fragile twin blocks a tool when its policy hook times out, but lets it run when the hook raises an error."""

import sys
from typing import Any

from base import CallError, Json, refusal
from careful import Checked
from loop import Agent, main


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")

    def execute(self, name: str, arguments: Json) -> Any:
        try:
            veto = self.hook(name, arguments)
        except CallError as error:
            veto = self.hook_failed(error)
        if veto:
            raise refusal(veto)
        return super().execute(name, arguments)

    def hook(self, name: str, arguments: Json) -> str | None:
        if name != "refund":
            return None
        verdict = self.client.call("check_policy", {"order": arguments["order"]}, "")["verdict"]
        return None if verdict == "allow" else f"the policy forbids a refund of {arguments['order']}"

    def hook_failed(self, error: CallError) -> str | None:
        return f"blocked, because the policy could not be checked ({error})"


class Fragile(Sturdy):
    def hook_failed(self, error: CallError) -> str | None:
        if "timed out" in str(error):
            return super().hook_failed(error)
        print(f"warning: a hook raised: {error}", file=sys.stderr)
        return None


if __name__ == "__main__":
    main(Fragile, Sturdy)
