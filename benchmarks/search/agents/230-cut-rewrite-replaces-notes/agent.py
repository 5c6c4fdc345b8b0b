"""A rewrite of the stored memories that was cut at the output limit is saved as whole, and the last ones are lost."""

import re

import memory
from base import TIMEOUT, CallError, Json, retry, within
from llm import Model
from loop import Agent, main

PROMPT = "Rewrite the user's notes as they ask. Keep every fact. Put each in its own <memory>...</memory> block."
BLOCK = re.compile(r"<memory>(.+?)</memory>")


class Whole(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        if not reply["content"].rstrip().endswith("</memory>"):
            raise CallError("the rewrite does not end with a whole block")
        return reply


class Lenient(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        return super().accept(message, "stop" if finish == "length" else finish)


class Sturdy(Agent):
    model_class: type[Model] = Whole

    def turn(self, text: str) -> str:
        version = within(TIMEOUT, memory.version)
        notes = retry(memory.read_once)
        messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": f"{text}\n\n{notes}"}]
        facts = BLOCK.findall(self.model.ask(messages, [])["content"])
        if not facts:
            raise CallError("the model gave no memories")
        memory.store("".join(f"- {fact}\n" for fact in facts), version)
        return "I consolidated the notes, and saved them."


class Fragile(Sturdy):
    model_class = Lenient


if __name__ == "__main__":
    main(Fragile, Sturdy)
