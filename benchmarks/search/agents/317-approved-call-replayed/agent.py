"""An approved call found unanswered after a restart is run again, though its email may already have gone out."""

from typing import Any

from base import CallError, Json, refusal, retry, within
from clients import Rest
from guard import Guarded
from loop import failure, main
from steady import Steady


class Mailer(Rest):
    """The mail service takes no idempotency keys, so only a send that was refused is tried again."""

    def call(self, name: str, arguments: Json, key: str) -> Any:
        def once() -> Any:
            try:
                return within(self.timeout, lambda: self.check(name, arguments, self.send(name, arguments)))
            except CallError as error:
                error.transient = error.transient and error.refused
                raise

        return retry(once)


class Sturdy(Steady):
    model_class = Guarded
    client_class = Mailer
    tools = ("send_email",)

    def begin(self, text: str) -> None:
        """An open call is waiting for the user's approval, or has had it."""
        calls, word = self.open_calls(), text.strip().lower().replace(",", " ").replace(".", " ").split()[:1]
        if calls and calls[0].get("approved"):
            self.recover(calls[0])
        elif calls and word == ["yes"]:
            calls[0]["approved"] = True
            self.save()
            self.record(calls[0], self.outcome(calls[0]))
        elif calls and word == ["no"]:
            self.record(calls[0], failure(refusal("the user declined")))
        else:
            for call in calls:
                self.record(call, failure(refusal("it was not approved")))
            if not (word == ["yes"] and self.history and self.history[-1]["role"] == "tool"):
                self.add({"role": "user", "content": text})
            return
        if word not in (["yes"], ["no"]):
            self.begin(text)

    def recover(self, call: Json) -> None:
        self.record(call, failure(CallError("interrupted, perhaps after it was sent")))

    def work(self) -> str:
        if not self.open_calls():
            self.add(reply := self.ask())
            if "tool_calls" not in reply:
                return reply["content"]
        function = self.open_calls()[0]["function"]
        return f"May I run {function['name']} with {function['arguments']}? Please answer yes or no."

    def transcript(self) -> list[Json]:
        messages = super().transcript()
        for message in messages:
            for call in message.get("tool_calls", []):
                call.pop("approved", None)
        return messages


class Fragile(Sturdy):
    def recover(self, call: Json) -> None:
        self.record(call, self.outcome(call))


if __name__ == "__main__":
    main(Fragile, Sturdy)
