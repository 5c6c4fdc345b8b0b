"""A fact is added by rewriting the memory file. The fragile twin takes an unreadable file for an empty one."""

from typing import Any

import memory
from base import CallError, Json, retry
from loop import Agent, main


class Sturdy(Agent):
    def specs(self) -> list[Json]:
        schema = {"type": "object", "properties": {"fact": {"type": "string"}}, "required": ["fact"]}
        return [{"name": "remember", "description": "Keep a fact about the user.", "parameters": schema}]

    def execute(self, name: str, arguments: Json) -> Any:
        version, line = memory.version(), f"- {arguments['fact']}\n"
        if line not in (notes := self.read()):
            memory.store(notes + line, version)
        self.confirmed.append(name)
        return {"status": "saved"}

    def read(self) -> str:
        return retry(memory.read_once)


class Fragile(Sturdy):
    def read(self) -> str:
        try:
            return memory.read_once()
        except CallError:
            return ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
