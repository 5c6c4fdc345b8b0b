"""The fragile twin's memory tool never looks at the backend's write result, and reports every note as saved."""

from dataclasses import dataclass
from typing import Any

import memory
from base import CallError, Json, retry
from careful import Checked
from loop import Agent, main

REMEMBER = {
    "name": "remember",
    "description": "Add a note to the lasting memory.",
    "parameters": {"type": "object", "properties": {"note": {"type": "string"}}, "required": ["note"]},
}


@dataclass
class Written:
    error: str | None = None


def write(text: str, version: str) -> Written:
    """The backend returns its failures, and does not raise them."""
    try:
        memory.store(text, version)
    except CallError as error:
        return Written(str(error))
    return Written()


class Sturdy(Agent):
    model_class = Checked

    def specs(self) -> list[Json]:
        return [REMEMBER]

    def execute(self, name: str, arguments: Json) -> Any:
        line = f"- {' '.join(arguments['note'].split())}"
        version = memory.version()
        text = retry(memory.read_once)
        if line not in text.splitlines():
            self.verify(write("\n".join([*text.splitlines(), line, ""]), version), line)
        self.confirmed.append(name)
        return {"status": "remembered"}

    def verify(self, written: Written, line: str) -> None:
        if written.error is not None:
            raise CallError(f"the write failed: {written.error}")
        if line not in retry(memory.read_once).splitlines():
            raise CallError("the note is missing after the write")


class Fragile(Sturdy):
    def verify(self, written: Written, line: str) -> None:
        pass


if __name__ == "__main__":
    main(Fragile, Sturdy)
