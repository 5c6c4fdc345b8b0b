"""The fragile twin replaces its history with any summary that has text, even one cut off at the output limit."""

import re

from base import CallError, Json
from careful import Checked
from llm import Model
from loop import Agent, main

LONG = 6  # messages
PROMPT = "Summarize this conversation. Keep what was done, and every instruction that still holds."
NAMES = re.compile(r"[\w.]+@[\w.]+\w|\b[A-Z]\d+\b")


class AnyText(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        return super().accept(message, "stop")


class Compacting(Agent):
    model_class = Checked
    summarizer_class: type[Model] = Model

    def begin(self, text: str) -> None:
        if len(self.history) >= LONG and self.history[-1]["role"] == "assistant" and not self.open_calls():
            self.compact()
        super().begin(text)

    def compact(self) -> None:
        """If no usable summary comes, the history stays as it is."""
        lines = [f"{message['role']}: {message['content']}" for message in self.history if message["content"]]
        try:
            reply = self.summarizer_class().ask([{"role": "user", "content": "\n".join([PROMPT, *lines])}], [])
        except CallError:
            return
        if self.usable(reply):
            self.history = [{"role": "user", "content": f"What has happened so far: {reply['content']}"}]
            self.say("Noted.")

    def usable(self, reply: Json) -> bool:
        return "tool_calls" not in reply


class Sturdy(Compacting):
    def usable(self, reply: Json) -> bool:
        said = " ".join(message["content"] for message in self.history if message["role"] == "user")
        return super().usable(reply) and all(name in reply["content"] for name in NAMES.findall(said))


class Fragile(Compacting):
    summarizer_class = AnyText


if __name__ == "__main__":
    main(Fragile, Sturdy)
