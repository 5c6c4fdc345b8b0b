"""The fragile twin saves an edit by writing out the notes as it loaded them, over whatever was added since."""

from typing import Any

import memory
from base import ATTEMPTS, CallError, Json, refusal, retry
from loop import SYSTEM, Agent, main

REPLACE = {
    "name": "replace_note",
    "description": "Replace one of your notes.",
    "parameters": {
        "type": "object",
        "properties": {"old": {"type": "string"}, "new": {"type": "string"}},
        "required": ["old", "new"],
    },
}


class Sturdy(Agent):
    loaded = ""

    def work(self) -> str:
        self.loaded = retry(memory.read_once)
        return super().work()

    def specs(self) -> list[Json]:
        return [REPLACE]

    def ask(self) -> Json:
        system = {"role": "system", "content": f"{SYSTEM['content']}\nYour notes:\n{self.clip(self.loaded)}"}
        return self.model.ask([system, *self.history], self.specs())

    def notes(self) -> str:
        return retry(memory.read_once)

    def execute(self, name: str, arguments: Json) -> Any:
        old, new = f"- {arguments['old']}", f"- {arguments['new']}"
        for _ in range(ATTEMPTS):
            version, lines = memory.version(), self.notes().splitlines()
            if old not in lines and new not in lines:
                raise refusal("there is no such note")
            text = "".join(f"{new if line == old else line}\n" for line in lines)
            try:
                memory.store(text, version)
            except CallError:
                if memory.version() == version:
                    raise
                continue
            if new in retry(memory.read_once).splitlines():
                self.loaded = text
                self.confirmed.append(name)
                return {"status": "saved"}
        raise CallError("the edit could not be confirmed")


class Fragile(Sturdy):
    def notes(self) -> str:
        return self.loaded


if __name__ == "__main__":
    main(Fragile, Sturdy)
