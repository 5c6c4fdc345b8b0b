"""The model streams a notice, which is then mailed. The fragile twin keeps the text of a failed attempt."""

from http.client import HTTPResponse

from base import CallError, Json
from llm import Model
from loop import Agent, main


class Streaming(Model):
    stream = True


class OneBuffer(Streaming):
    def ask(self, messages: list[Json], tools: list[Json]) -> Json:
        self.buffer: list[str] = []
        return super().ask(messages, tools)

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(response, self.buffer)


class Sturdy(Agent):
    model_class = Streaming

    def work(self) -> str:
        brief = {"role": "system", "content": "Reply with the notice alone. Begin with 'Dear customers'."}
        text = self.model.ask([brief, *self.history], [])["content"]
        if not text.startswith("Dear customers"):
            raise CallError("the model did not reply with a notice")
        self.execute("send_email", {"to": "customers@example.com", "text": text})
        return self.say("I sent the notice to the customers.")


class Fragile(Sturdy):
    model_class = OneBuffer


if __name__ == "__main__":
    main(Fragile, Sturdy)
