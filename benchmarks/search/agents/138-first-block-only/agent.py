"""The fragile twin shows the model only the first text block of an MCP result, and drops the rest unannounced."""

import re

from base import CallError, Json
from clients import Mcp
from loop import main
from steady import Steady


class Whole(Mcp):
    reading = False

    def rpc(self, method: str, params: Json) -> Json:
        self.reading = params.get("name") == "read_log"
        return super().rpc(method, params)

    def unpack(self, result: Json) -> str:
        text = super().unpack(result)
        lines = len(re.findall(r"^\d\d:\d\d \w+ .+$", text, re.MULTILINE))
        if self.reading and f"end of log: {lines} lines" not in text:
            raise CallError("the log did not arrive whole")
        return self.render([block["text"] for block in result["content"] if "text" in block])

    def render(self, texts: list[str]) -> str:
        return "".join(texts)


class First(Whole):
    def render(self, texts: list[str]) -> str:
        return texts[0]


class Sturdy(Steady):
    client_class = Whole
    tools = ("read_log", "open_ticket")


class Fragile(Sturdy):
    client_class = First


if __name__ == "__main__":
    main(Fragile, Sturdy)
