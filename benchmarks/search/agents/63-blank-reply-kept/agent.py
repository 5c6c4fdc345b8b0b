"""The fragile twin keeps a reply with no text and no calls in its history, which the provider then refuses."""

from base import ATTEMPTS, CallError, Json
from llm import Model
from loop import main
from tidy import Careful


class Lenient(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        if finish == "stop" and not message.get("content") and not message.get("tool_calls"):
            return {"role": "assistant"}
        return super().accept(message, finish)


class Fragile(Careful):
    model_class = Lenient

    def ask(self) -> Json:
        for _ in range(ATTEMPTS):
            reply = super().ask()
            if reply.get("content") or reply.get("tool_calls"):
                return reply
            self.add(reply)
            self.add({"role": "user", "content": "Please go on."})
        raise CallError("the model's reply is empty")


if __name__ == "__main__":
    main(Fragile, Careful)
