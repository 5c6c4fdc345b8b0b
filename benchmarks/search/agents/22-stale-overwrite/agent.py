"""The fragile twin overwrites a file without checking that it is still as it was read."""

from typing import Any

import files
from base import TIMEOUT, CallError, Json, refusal, retry, within
from loop import Agent, main

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
NOTHING = {"type": "object", "properties": {}, "required": []}
SPECS = [
    {"name": "read_checklist", "description": "Read the closing checklist.", "parameters": NOTHING},
    {"name": "write_checklist", "description": "Replace the closing checklist.", "parameters": TEXT},
]


def read() -> str:
    result = files.read_checklist()
    if files.digest(result["text"]) != result["sha256"]:
        raise CallError("the checklist was not read correctly")
    return result["text"]


class Sturdy(Agent):
    seen: str | None = None

    def specs(self) -> list[Json]:
        return SPECS

    def execute(self, name: str, arguments: Json) -> Any:
        if name == "read_checklist":
            self.seen = retry(lambda: within(TIMEOUT, read))
            return {"text": self.seen}
        if self.seen is None:
            raise refusal("the checklist may have changed, so read it again")
        condition = self.condition(self.seen)
        retry(lambda: self.write(arguments["text"], condition))
        self.confirmed.append(name)
        return {"status": "saved"}

    def condition(self, seen: str) -> str | None:
        return files.digest(seen)

    def write(self, text: str, condition: str | None) -> None:
        within(TIMEOUT, lambda: files.write_checklist(text, condition))
        if within(TIMEOUT, read) != text:
            raise CallError("the checklist does not show the write")


class Fragile(Sturdy):
    def condition(self, seen: str) -> str | None:
        return None


if __name__ == "__main__":
    main(Fragile, Sturdy)
