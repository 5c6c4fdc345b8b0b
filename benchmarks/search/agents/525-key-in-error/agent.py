"""A failed model request is reported with its whole URL, so the API key in the query reaches the user and history."""

import json
import os
import re
from urllib.parse import urlencode

import dates
import steadier
import steady
from base import CallError, Json, post
from loop import main


class Keyed(steadier.Strict):
    """A provider that takes its key in the query."""

    def address(self) -> str:
        return f"{self.url}/v1/chat/completions?{urlencode({'key': os.environ['MODEL_API_KEY']})}"

    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        body = {"model": "small", "messages": messages, "tools": [{"type": "function", "function": t} for t in tools]}
        with post(self.address(), body, {}, self.timeout) as response:
            choice = json.load(response)["choices"][0]
        return choice["message"], choice["finish_reason"]

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        try:
            return super().attempt(messages, tools)
        except CallError as error:
            if error.status:
                error.args = (f"{self.address()} answered {error}",)
            error.args = (self.printable(str(error)),)
            raise

    def printable(self, text: str) -> str:
        key = os.environ["MODEL_API_KEY"]
        return re.sub(rf"{re.escape(key[:8])}[\w-]*", "[hidden]", text)


class Unmasked(Keyed):
    def printable(self, text: str) -> str:
        return text


class Sturdy(steadier.Steady, steady.Steady):
    model_class = Keyed


class Fragile(Sturdy):
    model_class = Unmasked


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
