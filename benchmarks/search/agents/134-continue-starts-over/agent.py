"""The fragile twin saves a turn's words but not its tool calls, so continuing a stopped turn repeats its writes."""

import json
import signal
import uuid

from base import CallError, Json
from loop import failure, main
from steady import Steady


class Sturdy(Steady):
    tools = ("open_ticket", "send_email")

    def turn(self, text: str) -> str:
        try:
            return super().turn(text)
        except KeyboardInterrupt:
            for call in self.open_calls():
                self.record(call, failure(CallError("interrupted")))
            return self.say("Stopped. Part of this may have gone through. Say continue to go on.")

    def add(self, message: Json) -> None:
        super().add({**message, "step": uuid.uuid4().hex} if "tool_calls" in message else message)

    def transcript(self) -> list[Json]:
        return [{key: value for key, value in entry.items() if key != "step"} for entry in super().transcript()]

    def key(self, name: str, arguments: Json) -> str:
        """A call that repeats an earlier one of this conversation shares its key."""
        for message in self.history:
            if any(self.same(call, name, arguments) for call in message.get("tool_calls", [])):
                return super().key(name, {**arguments, "step": message["step"]})
        return super().key(name, arguments)

    def same(self, call: Json, name: str, arguments: Json) -> bool:
        try:
            return self.parse(call) == (name, arguments)
        except CallError:
            return False

    def save(self) -> None:
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps(self.kept()))
        draft.replace(self.file)

    def kept(self) -> list[Json]:
        return self.history


class Fragile(Sturdy):
    def kept(self) -> list[Json]:
        return [message for message in self.history if message["role"] != "tool" and "tool_calls" not in message]


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    main(Fragile, Sturdy)
