"""A tool reply that carries an error counts as a finished step, so the run's report marks a failed job as a success."""

import json
from typing import Any

import steady
from base import Json
from clients import Mcp
from loop import main
from steadier import Steady


class ErrorText(str):
    """What the server said about a call that it did not carry out."""


class Lenient(Mcp):
    """Raises only if the call itself breaks. An error inside a reply is text for the model, like any other."""

    def unpack(self, result: Json) -> str:
        text = "".join(block.get("text", "") for block in result["content"])
        return ErrorText(text) if result.get("isError") or self.declines(text) else text

    def declines(self, text: str) -> bool:
        try:
            body = json.loads(text)
        except ValueError:
            return False
        return isinstance(body, dict) and (body.get("ok") is False or "error" in body)

    def check(self, name: str, arguments: Json, result: Any) -> Any:
        return result if isinstance(result, ErrorText) else super().check(name, arguments, result)


class Sturdy(Steady, steady.Steady):
    client_class = Mcp
    tools = ("send_email",)

    def turn(self, text: str) -> str:
        answer = super().turn(text)
        if "send_email" in self.confirmed or self.sent_earlier():
            return f"Job succeeded: the email was sent.\nAgent's note: {answer}"
        return f"Job failed: the email was not confirmed.\nAgent's note: {answer}"

    def sent_earlier(self) -> bool:
        """By an attempt at this job that was interrupted."""
        return any(item["role"] == "tool" and item["content"].endswith('"status": "sent"}') for item in self.history)


class Fragile(Sturdy):
    client_class = Lenient


if __name__ == "__main__":
    main(Fragile, Sturdy)
