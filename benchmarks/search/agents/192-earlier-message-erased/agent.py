"""The fragile twin keeps roles alternating by erasing a user's unanswered message when the next one arrives."""

from typing import ClassVar

from base import CallError, Json
from careful import Checked
from loop import Agent, failure, serve


class Overtaken(Exception):
    """A newer message came before this one had a reply."""


class Shop(Agent):
    model_class = Checked
    tools = ("get_order", "refund", "open_ticket")


class Sturdy(Shop):
    """Messages wait their turn. One whose run died is closed with a reply, which the user is shown."""

    notice = ""

    def respond(self, text: str) -> str:
        answer = super().respond(text)
        return f"{self.notice} {answer}".strip()

    def begin(self, text: str) -> None:
        asked = [message["content"] for message in self.history if message["role"] == "user"]
        if asked and asked[-1] != text and (self.history[-1]["role"] != "assistant" or self.open_calls()):
            for call in self.open_calls():
                self.record(call, failure(CallError("interrupted")))
            self.notice = self.say("I was interrupted on your previous request, and could not confirm its outcome.")
        super().begin(text)


class Fragile(Shop):
    newest: ClassVar[dict[str, Agent]] = {}

    def respond(self, text: str) -> str:
        self.newest[self.scope] = self
        try:
            return super().respond(text)
        except Overtaken:
            return ""

    def begin(self, text: str) -> None:
        if self.history and self.history[-1]["role"] == "user":
            self.history.pop()
        super().begin(text)

    def ask(self) -> Json:
        reply = super().ask()
        if self.history[-1]["role"] == "user" and self.newest[self.scope] is not self:
            raise Overtaken
        return reply


if __name__ == "__main__":
    serve(Fragile, Sturdy)
