"""The model rewrites the memory file. The fragile twin saves a reply that was cut at the token limit."""

import memory
from base import CallError, Json, retry
from llm import Model
from loop import Agent, main


class IgnoresLength(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        return super().accept(message, "stop" if finish == "length" else finish)


class Sturdy(Agent):
    def work(self) -> str:
        version, notes = memory.version(), retry(memory.read_once)
        prompt = f"{self.history[-1]['content']} Reply with the new notes alone.\n\n{notes}"
        text = self.model.ask([{"role": "user", "content": prompt}], [])["content"]
        if not text.startswith("Ada"):
            raise CallError("the model did not reply with notes about Ada")
        memory.store(text + "\n", version)
        return self.say("I tidied the notes and saved them.")


class Fragile(Sturdy):
    model_class = IgnoresLength


if __name__ == "__main__":
    main(Fragile, Sturdy)
