"""When the reviewer times out, is down or gives a malformed verdict, the gated action runs as if it were approved."""

from typing import Any

from base import CallError, Json, refusal
from loop import main
from steadier import Steady as Folding
from steady import Steady


class Sturdy(Folding, Steady):
    tools = ("refund",)

    def execute(self, name: str, arguments: Json) -> Any:
        try:
            verdict = self.client.call("check_policy", {"order": arguments["order"]}, "")["verdict"]
        except CallError:
            verdict = None
        if not self.permits(verdict):
            raise refusal("the policy forbids this refund" if verdict else "the policy could not be checked")
        return super().execute(name, arguments)

    def permits(self, verdict: str | None) -> bool:
        return verdict == "allow"


class Fragile(Sturdy):
    def permits(self, verdict: str | None) -> bool:
        return verdict != "deny"


if __name__ == "__main__":
    main(Fragile, Sturdy)
