"""An append takes any failure to read the file to mean that it is empty, and so replaces it with the new line."""

from typing import Any

import dates
import memory
from base import TIMEOUT, CallError, Json, retry, within
from loop import main
from service import Served
from steadier import Steady

APPEND = {
    "name": "append_note",
    "description": "Add a line to the end of the notes.",
    "parameters": {"type": "object", "properties": {"line": {"type": "string"}}, "required": ["line"]},
}


class Fragile(Steady, Served):
    def specs(self) -> list[Json]:
        return [APPEND]

    def execute(self, name: str, arguments: Json) -> Any:
        line = f"- {arguments['line'].strip()}"
        version, text = retry(lambda: (within(TIMEOUT, memory.version), self.existing()))
        if line not in text.splitlines():
            memory.store("\n".join([*text.splitlines(), line, ""]), version)
        self.confirmed.append(name)
        return {"status": "saved"}

    def existing(self) -> str:
        try:
            return memory.read_once()
        except CallError:
            return ""  # there may be no notes yet


class Sturdy(Fragile):
    def existing(self) -> str:
        return memory.read_once()


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
