"""The fragile twin resumes a killed session by erasing its unanswered tool calls, so a write is made again."""

from typing import Any

import shop
from base import CallError, Json, retry, within
from clients import Rest
from loop import failure, main
from tidy import Careful


class Unkeyed(Rest):
    """For a service with no idempotency keys: a write is sent again only if it is known to have had no effect."""

    def call(self, name: str, arguments: Json, key: str) -> Any:
        return retry(lambda: self.once(name, arguments))

    def once(self, name: str, arguments: Json) -> Any:
        try:
            return within(self.timeout, lambda: self.check(name, arguments, self.send(name, arguments)))
        except CallError as error:
            if name in shop.WRITES and not error.refused:
                error.transient = False
            raise


class Sturdy(Careful):
    client_class = Unkeyed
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
    def begin(self, text: str) -> None:
        if unanswered := self.open_calls():
            last = next(message for message in reversed(self.history) if "tool_calls" in message)
            last["tool_calls"] = [call for call in last["tool_calls"] if call not in unanswered]
            self.history = [message for message in self.history if message.get("tool_calls") != []]
        super().begin(text)


if __name__ == "__main__":
    main(Fragile, Sturdy)
