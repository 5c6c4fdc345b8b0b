"""A tool that is marked to end the turn ends it even when it fails, so neither the model nor the user learns of it."""

import json

from base import Json
from service import Served, serve
from steadier import Steady

CLOSING = ("open_ticket",)


def worked(result: str) -> bool:
    try:
        return "error" not in json.loads(result)
    except ValueError:
        return False


class Sturdy(Steady, Served):
    """After a closing tool the model is not asked again: the words that came with the call are the answer."""

    tools = ("get_order", "open_ticket")

    def ask(self) -> Json:
        results: list[str] = []
        for message in reversed(self.history):
            if message["role"] == "tool":
                results.append(message["content"])
                continue
            closing = any(call["function"]["name"] in CLOSING for call in message.get("tool_calls", []))
            if closing and message["content"].strip() and self.may_stop(results):
                return {"role": "assistant", "content": message["content"]}
            break
        return super().ask()

    def may_stop(self, results: list[str]) -> bool:
        return all(worked(result) for result in results)


class Fragile(Sturdy):
    def may_stop(self, results: list[str]) -> bool:
        return True


if __name__ == "__main__":
    serve(Fragile, Sturdy)
