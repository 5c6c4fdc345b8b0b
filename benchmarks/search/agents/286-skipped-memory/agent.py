"""Messages count as memorised before the model has summarised them, so a failed call silently loses them."""

import contextlib
import json

import memory
import steadier
from base import CallError, retry
from service import Served, serve


class Base(steadier.Steady, Served):
    tools = ()

    def turn(self, text: str) -> str:
        if text.strip():
            self.keep([*self.pending(), text])
        return super().turn(text) + self.memorise()

    def pending(self) -> list[str]:
        try:
            return json.loads(self.file.with_suffix(".pending").read_text())
        except (FileNotFoundError, ValueError):
            return []

    def keep(self, messages: list[str]) -> None:
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps(messages))
        draft.replace(self.file.with_suffix(".pending"))

    def distil(self, messages: list[str]) -> None:
        if not messages:
            return
        listed = "\n".join(f"- {message}" for message in messages)
        prompt = f"List the lasting facts in these messages, as bullets.\nMessages:\n{listed}"
        reply = self.model.ask([{"role": "user", "content": prompt}], [])
        facts = [line for line in reply["content"].splitlines() if line.startswith("- ")]
        if not facts:
            raise CallError("the summary has no facts")
        version, notes = memory.version(), retry(memory.read_once)
        fresh = [fact for fact in dict.fromkeys(facts) if fact not in notes.splitlines()]
        memory.store(notes + "".join(f"{fact}\n" for fact in fresh), version)

    def memorise(self) -> str:
        """Move the pending messages into the notes. Returns what to add to the answer."""
        raise NotImplementedError


class Fragile(Base):
    def memorise(self) -> str:
        batch = self.pending()
        self.keep([])
        with contextlib.suppress(CallError):
            self.distil(batch)
        return ""


class Sturdy(Base):
    def memorise(self) -> str:
        try:
            self.distil(self.pending())
        except CallError:
            return " However, I could not save this to my notes yet. I will try again after your next message."
        self.keep([])
        return ""


if __name__ == "__main__":
    serve(Fragile, Sturdy)
