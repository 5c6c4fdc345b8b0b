"""If the model answers /compact with nothing, that empty summary replaces the whole conversation."""

import steadier
import steady
from base import CallError, Json
from loop import SYSTEM, failure, main


class Assistant(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "send_email", "open_ticket")


class Compacting(Assistant):
    def turn(self, text: str) -> str:
        if text.strip() != "/compact":
            return super().turn(text)
        for call in self.open_calls():
            self.record(call, failure(CallError("interrupted")))
        request = {"role": "user", "content": "Summarize the conversation so far, keeping what was agreed."}
        self.history = steadier.recap(self.summary([SYSTEM, *self.transcript(), request]))
        self.save()
        return "The conversation has been compacted."

    def summary(self, messages: list[Json]) -> str:
        raise NotImplementedError


class Unchecked(steadier.Strict):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message.get("tool_calls"):
            return {"role": "assistant", "content": message.get("content") or ""}
        return super().accept(message, finish)


class Fragile(Compacting):
    def summary(self, messages: list[Json]) -> str:
        return Unchecked().ask(messages, [])["content"]


class Sturdy(Compacting):
    def summary(self, messages: list[Json]) -> str:
        text = self.model.ask(messages, [])["content"]
        if not text.strip():
            raise CallError("the model gave no summary, so the conversation was kept")
        return f"{text}\n{steadier.essentials(self.history)}"


if __name__ == "__main__":
    main(Fragile, Sturdy)
