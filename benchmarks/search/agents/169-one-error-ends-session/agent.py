"""The fragile twin marks the whole session as failed when one turn ends on a provider error, and serves it no more."""

from base import CallError, refusal
from loop import serve
from steadier import Steady

STATUS: dict[str, str] = {}


class Sturdy(Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Fragile(Sturdy):
    def turn(self, text: str) -> str:
        if STATUS.setdefault(self.scope, "running") != "running":
            raise refusal("this session's agent has stopped")
        try:
            return super().turn(text)
        except CallError:
            STATUS[self.scope] = "failed"
            raise


if __name__ == "__main__":
    serve(Fragile, Sturdy)
