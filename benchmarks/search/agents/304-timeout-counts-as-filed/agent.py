"""A failed or slow extraction call counts as finding no facts, and the text is still reported as saved."""

import loop
import memory
import service
import steadier
from base import CallError, Json, retry

PROMPT = "List the lasting facts in the user's text, one a line, each starting with '- '. If there are none, say NONE."


class Extractor(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        reply = super().accept(message, finish)
        lines = reply["content"].strip().splitlines()
        if lines != ["NONE"] and not (lines and all(line.startswith("- ") for line in lines)):
            raise CallError("the model gave no list of facts")
        return reply


class Sturdy(steadier.Steady, service.Served):
    model_class = Extractor

    def work(self) -> str:
        facts = self.extract(self.history[-1]["content"])
        if not facts:
            return self.say(self.nothing_found())
        version = memory.version()
        known = retry(memory.read_once).splitlines()
        memory.store("\n".join([*known, *(fact for fact in facts if fact not in known)]) + "\n", version)
        return self.say("Done. I saved that to your notes.")

    def extract(self, text: str) -> list[str]:
        reply = self.model.ask([{"role": "system", "content": PROMPT}, {"role": "user", "content": text}], [])
        return [line for line in reply["content"].strip().splitlines() if line != "NONE"]

    def nothing_found(self) -> str:
        return "I found no facts in that, so I did not save anything."


class Fragile(Sturdy):
    def extract(self, text: str) -> list[str]:
        try:
            return super().extract(text)
        except CallError:
            return []

    def nothing_found(self) -> str:
        return "Done. I saved that to your notes."


if __name__ == "__main__":
    loop.main(Fragile, Sturdy)
