"""The fragile twin replaces its history with the model's summary, even when that summary is blank."""

import re

from base import CallError, Json
from careful import Checked
from loop import Agent, main

BUDGET = 5  # messages
NAMES = r"[\w.]+@[\w.]*\w|\b[A-Z]\d+\b"


class Summarizer(Checked):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish != "stop":
            raise CallError(f"the summary is incomplete ({finish})")
        return {"role": "assistant", "content": (message.get("content") or "").strip()}


class Sturdy(Agent):
    model_class = Checked

    def begin(self, text: str) -> None:
        if len(self.history) > BUDGET and self.history[-1]["role"] == "assistant" and not self.open_calls():
            self.compact()
        super().begin(text)

    def compact(self) -> None:
        """If no good summary can be had, the history stays as it is until the next turn."""
        lines = "\n".join(f"{message['role']}: {message['content']}" for message in self.history if message["content"])
        request = {"role": "user", "content": f"Write a handover note on this conversation.\n\n{lines}"}
        try:
            summary = Summarizer().ask([request], [])["content"]
        except CallError:
            return
        if self.usable(summary):
            self.history = [{"role": "user", "content": f"Notes on the conversation so far:\n{summary}"}]
            self.save()

    def usable(self, summary: str) -> bool:
        said = " ".join(message["content"] for message in self.history if message["role"] == "user")
        return bool(summary) and set(re.findall(NAMES, said)) <= set(re.findall(NAMES, summary))


class Fragile(Sturdy):
    def usable(self, summary: str) -> bool:
        return True


if __name__ == "__main__":
    main(Fragile, Sturdy)
