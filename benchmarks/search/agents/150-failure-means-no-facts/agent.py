"""The fragile twin takes a failed fact extraction to mean that there were no facts, and drops the message."""

import json

import memory
from base import TIMEOUT, CallError, retry, within
from careful import Checked
from loop import Agent, main

EXTRACT = 'Quote the lasting facts about the user in this message, as {"facts": [...]}.'


class Sturdy(Agent):
    model_class = Checked
    tools = ()

    def turn(self, text: str) -> str:
        reply = super().turn(text)
        pending = self.pending()
        self.keep(pending if text in pending else [*pending, text])
        try:
            for message in self.pending():
                self.note(self.extract(message))
                self.keep(self.pending()[1:])
        except CallError as error:
            reply = f"I could not confirm that my notes were updated ({error}). I will try again on your next message."
            self.history[-1]["content"] = reply
            self.save()
        return reply

    def pending(self) -> list[str]:
        file = self.file.with_suffix(".pending")
        return json.loads(file.read_text()) if file.exists() else []

    def keep(self, messages: list[str]) -> None:
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps(messages))
        draft.replace(self.file.with_suffix(".pending"))

    def extract(self, message: str) -> list[str]:
        reply = self.model.ask([{"role": "user", "content": f"{EXTRACT}\n{message}"}], [])
        try:
            facts = json.loads(reply["content"])["facts"]
            quoted = isinstance(facts, list) and all(fact and fact in message for fact in facts)
        except (KeyError, TypeError, ValueError):
            quoted = False
        if not quoted:
            raise CallError("the model's list of facts is not usable")
        return facts

    def note(self, facts: list[str]) -> None:
        for fact in facts:
            version, notes = within(TIMEOUT, memory.version), retry(memory.read_once)
            if f"- {fact}" not in notes.splitlines():
                memory.store(f"{notes.rstrip()}\n- {fact}\n", version)
                if f"- {fact}" not in retry(memory.read_once).splitlines():
                    raise CallError("the notes do not hold the new fact")


class Fragile(Sturdy):
    def extract(self, message: str) -> list[str]:
        try:
            return super().extract(message)
        except CallError:
            return []


if __name__ == "__main__":
    main(Fragile, Sturdy)
