"""Bug: a NUL in a tool's result is stored, and the body of every later model request is cut off at it."""

import json
import urllib.error
import urllib.request

import steadier
import steady
from base import CallError, Json
from clients import Mcp
from loop import main


class Terminated(steadier.Strict):
    """Its transport takes the body as a C string, which ends at the first NUL."""

    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        if not any("\0" in message["content"] for message in messages):
            return super().request(messages, tools)
        data = json.dumps({"model": "small", "messages": messages}).partition("\\u0000")[0].encode()
        request = urllib.request.Request(f"{self.url}/v1/chat/completions", data, {"Content-Type": "application/json"})
        try:
            with urllib.request.urlopen(request, timeout=self.timeout) as response:
                choice = json.load(response)["choices"][0]
        except urllib.error.HTTPError as error:
            raise CallError(f"HTTP {error.code}", transient=error.code >= 500, status=error.code) from None
        return choice["message"], choice["finish_reason"]


class Sturdy(steadier.Steady, steady.Steady):
    client_class = Mcp
    tools = ("read_log", "open_ticket")

    def clip(self, text: str) -> str:
        return super().clip(self.printable(text))

    def printable(self, text: str) -> str:
        return text.replace("\0", "?").encode(errors="replace").decode()


class Fragile(Sturdy):
    model_class = Terminated

    def printable(self, text: str) -> str:
        return text.encode(errors="replace").decode()


if __name__ == "__main__":
    main(Fragile, Sturdy)
