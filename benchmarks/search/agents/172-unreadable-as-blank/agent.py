"""The fragile twin edits a file that it failed to read as if it were empty, and so overwrites what it held."""

from typing import Any

import memory
from base import ATTEMPTS, CallError, Json, retry
from careful import Checked
from loop import Agent, main

ADD_NOTE = {
    "name": "add_note",
    "description": "Add a line to the notes.",
    "parameters": {"type": "object", "properties": {"note": {"type": "string"}}, "required": ["note"]},
}


class Sturdy(Agent):
    model_class = Checked

    def specs(self) -> list[Json]:
        return [ADD_NOTE]

    def execute(self, name: str, arguments: Json) -> Any:
        line = f"- {arguments['note']}"
        for _ in range(ATTEMPTS):
            version = memory.version()
            lines = self.original().splitlines()
            try:
                if line not in lines:
                    memory.store("\n".join([*lines, line, ""]), version)
            except CallError:
                if memory.version() == version:
                    raise
                continue  # the file has changed, so start again from what it holds now
            if line in lines or memory.version() != version:
                self.confirmed.append(name)
                return {"status": "saved"}
        raise CallError("the note could not be confirmed")

    def original(self) -> str:
        return retry(memory.read_once)


class Fragile(Sturdy):
    def original(self) -> str:
        try:
            return memory.read_once()
        except CallError:
            return ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
