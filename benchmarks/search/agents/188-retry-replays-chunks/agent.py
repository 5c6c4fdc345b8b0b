"""The fragile twin retries a broken stream but keeps the chunks it already had, so the email starts twice."""

import re
from http.client import HTTPResponse

from base import CallError, Json, refusal
from llm import Model
from loop import Agent, main

OPENING, CLOSING = "Dear customer,", "Kind regards, the shop"
PROMPT = {"role": "system", "content": f"Reply with only the email. Begin with '{OPENING}' and end with '{CLOSING}'."}


class Streaming(Model):
    stream = True


class Accumulating(Streaming):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        self.received: list[str] = []
        return super().ask(messages, tools)

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(response, self.received)


class Sturdy(Agent):
    model_class = Streaming

    def work(self) -> str:
        request = self.history[-1]
        addresses = set(re.findall(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", request["content"]))
        if len(addresses) != 1:
            raise refusal("I need exactly one address")
        draft = self.model.ask([PROMPT, request], [])["content"].strip()
        if not (draft.startswith(OPENING) and draft.endswith(CLOSING)):
            raise CallError("the model did not write an email, so none was sent")
        try:
            sent = self.execute("send_email", {"to": addresses.pop(), "text": draft})
        except CallError as error:
            state = "the email was not sent" if error.refused else "the email may or may not have been sent"
            raise CallError(f"{state}: {error}") from None
        return self.say(f"I sent the email to {sent['to']}.")

    def key(self, name: str, arguments: Json) -> str:
        """One email for a request, even if it is drafted anew after a restart."""
        return super().key(name, self.history[-1])


class Fragile(Sturdy):
    model_class = Accumulating


if __name__ == "__main__":
    main(Fragile, Sturdy)
