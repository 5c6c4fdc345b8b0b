"""The fragile twin has a deadline for a model's stream to open, and none for reading it."""

from http.client import HTTPResponse

from base import TIMEOUT, Json, post, within
from llm import Model
from loop import main
from tidy import Careful


class Streamed(Model):
    stream = True


class Patient(Streamed):
    timeout = None

    def request(self, messages: list[Json], tools: list[Json]) -> tuple[Json, str | None]:
        functions = [{"type": "function", "function": tool} for tool in tools]
        body = {"model": "small", "messages": messages, "stream": True, "tools": functions}

        def connect() -> HTTPResponse:
            return post(f"{self.url}/v1/chat/completions", body, {}, None)

        with within(TIMEOUT, connect) as response:
            return self.collect(response, [])


class Sturdy(Careful):
    model_class = Streamed


class Fragile(Sturdy):
    model_class = Patient


if __name__ == "__main__":
    main(Fragile, Sturdy)
