"""A retried model stream is added to the text of the attempt that broke off, so garbled text is sent and shown."""

from http.client import HTTPResponse
from typing import Any

import shop
from base import CallError, Json, refusal
from service import Served, serve
from steadier import Steady, Strict

WRITER = {"role": "system", "content": "Write the body of a short, polite email, and nothing else."}


def write_to_customer(to: str, about: str) -> None:
    """Have an email on a subject written and sent."""


class Streaming(Strict):
    stream = True


class OneBuffer(Streaming):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        self.received: list[str] = []
        return super().ask(messages, tools)

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(response, self.received)


class Sturdy(Steady, Served):
    model_class = Streaming

    def specs(self) -> list[Json]:
        return [shop.describe(write_to_customer)]

    def execute(self, name: str, arguments: Json) -> Any:
        try:
            self.checkpoint()
            draft = self.model.ask([WRITER, {"role": "user", "content": f"Subject matter: {arguments['about']}"}], [])
            self.checkpoint()
        except CallError as error:
            raise refusal(f"no email was written: {error}") from None
        if "tool_calls" in draft:
            raise refusal("no email was written")
        email = {"to": arguments["to"], "text": draft["content"]}
        result = self.client.call("send_email", email, self.key(name, arguments))
        self.confirmed.append("send_email")
        return result


class Fragile(Sturdy):
    model_class = OneBuffer


if __name__ == "__main__":
    serve(Fragile, Sturdy)
