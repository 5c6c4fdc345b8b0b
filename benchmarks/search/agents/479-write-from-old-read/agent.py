"""The notes are rewritten whole from an earlier read, which silently erases what someone else has added since."""

import json
from typing import Any

import memory
import steadier
import steady
from base import CallError, Json, refusal, retry
from loop import MAX_RESULT, main


def spec(name: str, description: str, *fields: str) -> Json:
    properties = {field: {"type": "string"} for field in fields}
    schema = {"type": "object", "properties": properties, "required": list(fields)}
    return {"name": name, "description": description, "parameters": schema}


class Sturdy(steadier.Steady, steady.Steady):
    def specs(self) -> list[Json]:
        return [spec("read_notes", "Read the notes."), spec("write_notes", "Replace all of the notes.", "text")]

    def execute(self, name: str, arguments: Json) -> Any:
        return self.read() if name == "read_notes" else self.write(arguments["text"])

    def read(self) -> Json:
        result = {"notes": retry(memory.read_once)}
        if len(json.dumps(result)) > MAX_RESULT:
            raise refusal("the notes are too long to show")
        return result

    def write(self, text: str) -> Json:
        version = memory.version()
        current = retry(memory.read_once)
        if current != text:
            if not self.may_replace(current):
                raise refusal("someone else has changed the notes")
            memory.store(text, version)
            if text not in retry(memory.read_once):
                raise CallError("the notes do not show what was written")
        self.confirmed.append("write_notes")
        return {"status": "saved"}

    def may_replace(self, current: str) -> bool:
        """Only if the notes are still as the model last saw them."""
        results = [message["content"] for message in self.history if message["role"] == "tool"]
        shown = [result for result in results if result.startswith('{"notes":')]
        return shown[-1:] == [json.dumps({"notes": current})]


class Fragile(Sturdy):
    def may_replace(self, current: str) -> bool:
        return True


if __name__ == "__main__":
    main(Fragile, Sturdy)
