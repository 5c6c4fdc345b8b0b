"""The fragile twin tells the model that a tool which ran out of time was not done, while the tool runs on."""

from typing import Any

import shop
from base import CallError, Json, refusal, within
from clients import Functions
from loop import failure, serve
from tidy import Careful


class Router(Functions):
    """Runs local tools against a timer. They take no idempotency key, so only reads are retried here."""

    def call(self, name: str, arguments: Json, key: str) -> Any:
        if name not in shop.WRITES:
            return super().call(name, arguments, key)
        try:
            return within(self.timeout, lambda: self.check(name, arguments, self.send(name, arguments)))
        except CallError as error:
            if str(error) == "timed out":
                raise self.overdue(name) from None
            raise

    def overdue(self, name: str) -> CallError:
        return CallError(f"{name} has not finished, and may still take effect")


class Hasty(Router):
    def overdue(self, name: str) -> CallError:
        return refusal(f"{name} failed: it took too long")


class Sturdy(Careful):
    client_class = Router
    tools = ("get_order", "refund")

    def begin(self, text: str) -> None:
        for call in self.open_calls():
            if call["function"]["name"] in shop.WRITES:
                self.record(call, failure(CallError("the agent was interrupted during this call")))
        super().begin(text)

    def outcome(self, call: Json) -> str:
        """A write that was done before, or may have been, gets its earlier result and is not sent again."""
        if call["function"]["name"] in shop.WRITES:
            calls = {made["id"]: made for message in self.history for made in message.get("tool_calls", [])}
            for message in self.history:
                earlier = calls.get(message.get("tool_call_id"))
                if earlier and self.same(earlier, call) and '"outcome": "not done"' not in message["content"]:
                    return message["content"]
        return super().outcome(call)

    def same(self, one: Json, other: Json) -> bool:
        try:
            return self.parse(one) == self.parse(other)
        except CallError:
            return False


class Fragile(Sturdy):
    client_class = Hasty


if __name__ == "__main__":
    serve(Fragile, Sturdy)
