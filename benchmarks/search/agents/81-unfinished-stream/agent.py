"""The fragile twin assumes that a stream which is over has ended normally, and answers with whatever had arrived."""

from http.client import HTTPResponse

from base import Json
from careful import Checked
from loop import Agent, main


class Streamed(Checked):
    stream = True


class Trusting(Streamed):
    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        message, _ = super().collect(response, text)
        return message, "tool_calls" if message["tool_calls"] else "stop"


class Sturdy(Agent):
    model_class = Streamed


class Fragile(Sturdy):
    model_class = Trusting


if __name__ == "__main__":
    main(Fragile, Sturdy)
