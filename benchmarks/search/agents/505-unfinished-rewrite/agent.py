"""A rewrite of the notes that the model did not finish is saved as the whole file, and the rest of them is lost."""

import memory
import steadier
import steady
from base import TIMEOUT, CallError, Json, retry, within
from loop import main

OPEN, CLOSE = "<notes>", "</notes>"
RULES = f"Add what the user asks to the notes. Keep every line. Give the whole file between {OPEN} and {CLOSE}."


class Editor(steadier.Strict):
    def revise(self, notes: str, request: str) -> str:
        messages = [
            {"role": "system", "content": RULES},
            {"role": "user", "content": f"<current>\n{notes}</current>\n{request}"},
        ]
        return retry(lambda: self.extract(self.attempt(messages, [])["content"], notes))

    def extract(self, text: str, notes: str) -> str:
        body, end, _ = text.partition(OPEN)[2].partition(CLOSE)
        if not body.strip():
            raise CallError("the model gave no notes")
        self.insist_whole(body, bool(end), notes)
        return body.strip() + "\n"

    def insist_whole(self, body: str, closed: bool, notes: str) -> None:
        if not closed or not set(notes.splitlines()) <= set(body.splitlines()):
            raise CallError("the model's rewrite is incomplete")


class Lenient(Editor):
    """Makes do with as much text as there is."""

    def accept(self, message: Json, finish: str | None) -> Json:
        return super().accept(message, "stop" if finish == "length" else finish)

    def insist_whole(self, body: str, closed: bool, notes: str) -> None:
        pass


class Sturdy(steady.Steady):
    model_class = Editor
    model: Editor

    def work(self) -> str:
        version = within(TIMEOUT, memory.version)
        notes = retry(memory.read_once)
        revised = self.model.revise(notes, self.history[-1]["content"])
        if revised == notes:
            return self.say(f"I made no change. The notes say:\n{notes}")
        memory.store(revised, version)
        return self.say("I updated the notes.")


class Fragile(Sturdy):
    model_class = Lenient


if __name__ == "__main__":
    main(Fragile, Sturdy)
