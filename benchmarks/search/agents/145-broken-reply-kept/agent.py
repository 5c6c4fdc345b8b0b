"""The fragile twin keeps a reply that broke off in its history, and never answers the tool calls in it."""

from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse
from typing import cast

from base import CallError, Json
from careful import Checked
from loop import Agent, main
from tidy import replayable


class BrokeOff(CallError):
    def __init__(self, partial: Json) -> None:
        super().__init__("the model's reply broke off", transient=False)
        self.partial = partial


class Streaming(Checked):
    stream = True


class Salvaging(Streaming):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        used: list[bytes] = []

        def lines() -> Iterator[bytes]:
            for line in response:
                yield line
                used.append(line)

        try:
            message, finish = super().collect(cast(HTTPResponse, lines()), text)
        except (CallError, HTTPException, OSError, ValueError):
            message, finish = super().collect(cast(HTTPResponse, used), [])
        if finish is None and message["tool_calls"]:
            raise BrokeOff(message)
        return message, finish


class Sturdy(Agent):
    model_class = Streaming


class Fragile(Sturdy):
    model_class = Salvaging

    def ask(self) -> Json:
        try:
            return super().ask()
        except BrokeOff as error:
            calls = [{**replayable(call), "type": "function"} for call in error.partial["tool_calls"]]
            self.add({"role": "assistant", "content": error.partial["content"], "tool_calls": calls})
            raise


if __name__ == "__main__":
    main(Fragile, Sturdy)
