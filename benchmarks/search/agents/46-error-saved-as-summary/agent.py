"""The fragile twin's archiver ignores that a reply is marked as an error, and stores its text as the summary."""

import memory
from base import CallError, Json, retry
from llm import Model
from loop import Agent, main

ARCHIVIST = {"role": "system", "content": "Sum this up as one note: a line that starts with '- ' and ends with '.'."}


class Summariser(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        note = reply["content"].strip()
        if not note.startswith("- ") or not note.endswith(".") or "\n" in note:
            raise CallError("the model did not write a note")
        return reply

    def chat(self, messages: list[Json]) -> Json:
        """Never raises: a failure is a reply whose finish reason is `error`."""
        try:
            return {"content": self.ask(messages, [])["content"].strip(), "finish_reason": "stop"}
        except CallError as error:
            return {"content": f"The model call failed: {error}", "finish_reason": "error"}


class Sturdy(Agent):
    def summary(self, reply: Json) -> str:
        if reply["finish_reason"] == "error":
            raise CallError(reply["content"])
        return reply["content"]

    def work(self) -> str:
        request = self.history[-1]
        if "note" not in request:
            request["note"] = self.summary(Summariser().chat([ARCHIVIST, request]))
            self.save()
        version, notes = memory.version(), retry(memory.read_once)
        if request["note"] not in notes:
            memory.store(f"{notes.rstrip()}\n{request['note']}\n", version)
        return self.say("I saved that in the notes.")


class Fragile(Sturdy):
    def summary(self, reply: Json) -> str:
        return reply["content"]


if __name__ == "__main__":
    main(Fragile, Sturdy)
