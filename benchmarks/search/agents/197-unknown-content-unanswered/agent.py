"""The fragile twin writes no tool message for an MCP result whose content is of a type that it does not know."""

from typing import Any

from base import CallError, Json
from careful import Checked
from clients import Mcp
from loop import Agent, main


class UnknownContent(CallError):
    """The tool answered, with nothing that the model can be shown."""


class Blocks(Mcp):
    def unpack(self, result: Json) -> str:
        blocks = [self.readable(block) for block in result["content"]]
        if blocks and not any(blocks) and not result.get("isError"):
            kinds = sorted({str(block.get("type")) for block in result["content"]})
            raise UnknownContent(f"the result holds only {', '.join(kinds)}, which cannot be read", transient=False)
        return super().unpack({**result, "content": [block for block in blocks if block]})

    def readable(self, block: Json) -> Json | None:
        if block.get("type") == "text":
            return block
        if block.get("type") == "resource" and "text" in block["resource"]:
            return block["resource"]
        if block.get("type") == "image":
            return {"text": ""}  # not for this model
        return None


class Sturdy(Agent):
    model_class = Checked
    client_class = Blocks
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def execute(self, name: str, arguments: Json) -> Any:
        try:
            return super().execute(name, arguments)
        except UnknownContent:
            return ""

    def record(self, call: Json, text: str) -> None:
        if text:
            super().record(call, text)


if __name__ == "__main__":
    main(Fragile, Sturdy)
