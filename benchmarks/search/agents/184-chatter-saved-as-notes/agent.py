"""The fragile twin takes a reply with no envelope, such as a refusal, for the new notes, and overwrites the old."""

import re

import memory
from base import CallError, Json, retry
from loop import Agent, main

PROMPT = {
    "role": "system",
    "content": "Add the new fact as one line, in the user's words. Reply with the whole file, inside a notes tag.",
}


class Sturdy(Agent):
    def work(self) -> str:
        request = self.history[-1]["content"]
        version, old = memory.version(), retry(memory.read_once)
        question: Json = {"role": "user", "content": f"Current notes:\n{old.strip()}\nRequest: {request}"}
        new = retry(lambda: self.merged(self.model.attempt([PROMPT, question], [])["content"], old, request))
        memory.store(new, version)
        if retry(memory.read_once) != new:
            raise CallError("the notes do not hold what was written")
        return self.say("I saved that in the notes.")

    def merged(self, reply: str, old: str, request: str) -> str:
        envelope = re.search(r"<notes>(.*)</notes>", reply, re.DOTALL)
        if not envelope:
            return self.bare(reply)
        lines = list(dict.fromkeys(envelope[1].strip().splitlines()))
        asked = {line for line in lines if line[2:].strip() and line[2:].lower() in request.lower()}
        if not asked or set(lines) != set(old.strip().splitlines()) | asked:
            raise CallError("the model changed the notes in a way that was not asked for")
        return "\n".join(lines) + "\n"

    def bare(self, reply: str) -> str:
        raise CallError("the model did not reply with notes")


class Fragile(Sturdy):
    def bare(self, reply: str) -> str:
        return reply.strip() + "\n"


if __name__ == "__main__":
    main(Fragile, Sturdy)
