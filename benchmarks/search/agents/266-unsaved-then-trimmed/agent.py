"""Old messages are trimmed even when the model answered in prose and saved nothing from them to the notes."""

import json

import memory
import steadier
import steady
from base import CallError, Json, retry
from loop import main

SAVE = {
    "name": "save_notes",
    "description": "Replace the notes.",
    "parameters": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
}


class Base(steadier.Steady, steady.Steady):
    tools = ("send_email",)

    def work(self) -> str:
        start = max(index for index, message in enumerate(self.history) if message["role"] == "user")
        if start:
            try:
                self.consolidate(self.history[:start])
            except CallError:
                self.notice += "I could not update my notes this time, so I kept our earlier messages. "
            else:
                self.history = self.history[start:]
                self.save()
        return super().work()

    def consolidate(self, old: list[Json]) -> None:
        version, notes = memory.version(), retry(memory.read_once)
        prompt = f"Bring these notes up to date with save_notes.\n{notes}\nMessages:\n{steadier.essentials(old)}"
        reply = self.model.ask([{"role": "user", "content": prompt}], [SAVE])
        if "tool_calls" not in reply:
            return self.unsaved()
        function = reply["tool_calls"][0]["function"]
        text = json.loads(function["arguments"]).get("text")
        if function["name"] != SAVE["name"] or not isinstance(text, str) or not text.strip():
            raise CallError("the model gave no notes")
        memory.store(text, version)
        return None

    def unsaved(self) -> None:
        raise CallError("the model saved nothing")

    def transcript(self) -> list[Json]:
        notes = {"role": "user", "content": f"Your notes:\n{retry(memory.read_once)}"}
        return [notes, {"role": "assistant", "content": "Noted."}, *super().transcript()]


class Fragile(Base):
    def unsaved(self) -> None:
        return


class Sturdy(Base):
    """The messages stay until their facts are in the notes."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
