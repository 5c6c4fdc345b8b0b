"""If the model's merged notes do not fit the schema, the old notes are deleted all the same and success is reported."""

import json

import memory
import steadier
import steady
from base import CallError, Json, retry
from clients import Functions
from llm import Model
from loop import main

PROMPT = 'Merge notes that overlap, and keep every fact. Reply as {"notes": [{"sources": [NUMBER], "text": TEXT}]}.'


def units(message: Json) -> list[Json]:
    """The merged notes, or none if the reply does not fit the schema."""
    try:
        notes = json.loads(message["content"])["notes"]
        valid = all(note["text"].strip() and all(isinstance(n, int) for n in note["sources"]) for note in notes)
    except (AttributeError, KeyError, TypeError, ValueError):
        return []
    return list(notes) if valid else []


class Trusting(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        return {"notes": units(message)}


class Validating(Model):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        notes = units(super().attempt(messages, tools))
        wanted = set(range(1, len(messages[-1]["content"].splitlines()) + 1))
        if {number for note in notes for number in note["sources"]} != wanted:
            raise CallError("the merged notes are invalid, so I kept the old ones")
        return {"notes": notes}


class Base(steadier.Steady, steady.Steady):
    client_class = Functions

    def work(self) -> str:
        version = memory.version()
        old = [line.removeprefix("- ") for line in retry(memory.read_once).splitlines() if line.strip()]
        if not old:
            return self.say("There are no notes to consolidate.")
        listing = "\n".join(f"{number}. {line}" for number, line in enumerate(old, 1))
        reply = self.model.ask([{"role": "system", "content": PROMPT}, {"role": "user", "content": listing}], [])
        memory.store("".join(f"- {note['text']}\n" for note in reply["notes"]), version)
        return self.say("I consolidated your notes and saved them.")


class Fragile(Base):
    model_class = Trusting


class Sturdy(Base):
    model_class = Validating


if __name__ == "__main__":
    main(Fragile, Sturdy)
