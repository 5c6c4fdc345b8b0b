"""When a broken stream is retried, its text is kept in front of the new text, so the customer gets a garbled reply."""

import re
from http.client import HTTPResponse

import steadier
import steady
from base import Json, refusal
from loop import main


class Streaming(steadier.Strict):
    stream = True


class Resubscribing(Streaming):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        self.delivered: list[str] = []
        return super().ask(messages, tools)

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(response, self.delivered)


class Base(steadier.Steady, steady.Steady):
    """Answers a customer's message, and mails the answer to them."""

    tools = ("get_order",)

    def work(self) -> str:
        request = next(message["content"] for message in reversed(self.history) if message["role"] == "user")
        sender = re.search(r"[\w.]+@[\w.]+\w", request)
        if not sender:
            raise refusal("the message has no sender")
        letter = super().work()
        self.client.call("send_email", {"to": sender[0], "text": letter}, self.key("answer", {"to": request}))
        return f"I sent this email to {sender[0]}: {letter}"


class Fragile(Base):
    model_class = Resubscribing


class Sturdy(Base):
    model_class = Streaming


if __name__ == "__main__":
    main(Fragile, Sturdy)
