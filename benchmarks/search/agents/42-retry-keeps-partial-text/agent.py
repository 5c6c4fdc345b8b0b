"""The fragile twin retries a broken stream into the same buffer, so the failed attempt's text stays in the reply."""

import re
from http.client import HTTPResponse

from base import CallError, Json, refusal
from llm import Model
from loop import Agent, main

WRITER = {"role": "system", "content": "Write only the email's text. Open with 'Dear' and close with 'The Shop'."}


class Streaming(Model):
    stream = True


class OneBuffer(Streaming):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        self.text: list[str] = []
        return super().ask(messages, tools)

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(response, self.text)


class Sturdy(Agent):
    """The model writes the email, and the agent sends it. The draft is saved first, so a resumed turn reuses it."""

    model_class = Streaming

    def work(self) -> str:
        request = self.history[-1]
        addresses = set(re.findall(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", request["content"]))
        if len(addresses) != 1:
            raise refusal("the request must name one address")
        if "draft" not in request:
            draft = self.model.ask([WRITER, request], [])["content"].strip()
            if not (draft.startswith("Dear") and draft.endswith("The Shop")):
                raise CallError("the model did not write an email")
            request["draft"] = draft
            self.save()
        result = self.execute("send_email", {"to": addresses.pop(), "text": request["draft"]})
        return self.say(f"I sent the email to {result['to']}.")


class Fragile(Sturdy):
    model_class = OneBuffer


if __name__ == "__main__":
    main(Fragile, Sturdy)
