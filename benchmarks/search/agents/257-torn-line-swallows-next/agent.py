"""Bug: a record is appended straight onto the torn last line of the session's log, so both are lost on loading."""

import json

import steadier
import steady
from base import Json
from loop import main


class Sturdy(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.log = self.file.with_suffix(".jsonl")

    def turn(self, text: str) -> str:
        self.load()
        return super().turn(text)

    def load(self) -> None:
        self.history = []
        for line in self.log.read_bytes().splitlines() if self.log.exists() else []:
            try:
                message = json.loads(line)
            except ValueError:
                continue
            waiting = [call["id"] for call in self.open_calls()]
            if message["role"] != "tool":
                lost = json.dumps({"error": "the result was lost", "outcome": "unknown"})
                self.history += [{"role": "tool", "tool_call_id": name, "content": lost} for name in waiting]
            elif message["tool_call_id"] not in waiting:
                continue
            self.history.append(message)

    def separator(self) -> str:
        return "\n" if self.log.exists() and self.log.read_bytes()[-1:] not in (b"", b"\n") else ""

    def add(self, message: Json) -> None:
        self.history.append(message)
        line = f"{self.separator()}{json.dumps(message)}\n"
        with self.log.open("a") as log:
            log.write(line)

    def save(self) -> None:
        draft = self.log.with_suffix(".draft")
        draft.write_text("".join(f"{json.dumps(message)}\n" for message in self.history))
        draft.replace(self.log)


class Fragile(Sturdy):
    def separator(self) -> str:
        return ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
