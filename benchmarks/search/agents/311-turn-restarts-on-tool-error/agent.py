"""A failed tool restarts the whole turn, so the progress note already sent to the user goes out again each time."""

import uuid
from contextlib import suppress

from base import CallError, Json
from guard import Guarded
from loop import main
from steady import Steady

STAFF = "staff@example.com"
RUNS = 10


class Sturdy(Steady):
    model_class = Guarded
    tools = ("refund",)

    def run_calls(self, calls: list[Json]) -> None:
        """What the model says along with its calls is delivered before they run."""
        if calls and self.history[-1]["role"] == "assistant" and self.history[-1]["content"]:
            note = {"to": STAFF, "text": self.history[-1]["content"]}
            with suppress(CallError):
                self.client.call("send_email", note, self.delivery(note))
        super().run_calls(calls)

    def delivery(self, note: Json) -> str:
        return self.key("send_email", note)


class ToolFailed(Exception):
    pass


class Fragile(Sturdy):
    run = ""

    def work(self) -> str:
        start = max(index for index, message in enumerate(self.history) if message["role"] == "user")
        for _ in range(RUNS):
            try:
                return super().work()
            except ToolFailed:
                del self.history[start + 1 :]
                self.run = uuid.uuid4().hex[:8]
        raise CallError("a tool kept failing")

    def outcome(self, call: Json) -> str:
        text = super().outcome(call)
        if text.startswith('{"error"'):
            raise ToolFailed(text)
        return text

    def delivery(self, note: Json) -> str:
        return super().delivery(note) + self.run


if __name__ == "__main__":
    main(Fragile, Sturdy)
