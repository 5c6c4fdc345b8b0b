"""The fragile twin leaves a failed request open and merges it into the next message, where it is carried out."""

from base import CallError, Json
from careful import Checked
from loop import SYSTEM, Agent, failure, main


class Alternating(Agent):
    """Joins neighbouring user messages, for providers that want the roles to alternate."""

    model_class = Checked
    tools = ("get_order", "get_total", "refund")

    def ask(self) -> Json:
        messages: list[Json] = [SYSTEM]
        for message in self.history:
            if message["role"] == messages[-1]["role"] == "user":
                messages[-1] = {"role": "user", "content": f"{messages[-1]['content']}\n{message['content']}"}
            else:
                messages.append(message)
        return self.model.ask(messages, self.specs())


class Sturdy(Alternating):
    def begin(self, text: str) -> None:
        """A failed turn is closed when it fails. One that was killed is closed here, unless it is being resumed."""
        asked = [message["content"] for message in self.history if message["role"] == "user"]
        if asked and asked[-1] != text and (self.history[-1]["role"] != "assistant" or self.open_calls()):
            for call in self.open_calls():
                self.record(call, failure(CallError("interrupted")))
            self.say("That request was interrupted. I will not go on with it unless you ask again.")
        super().begin(text)


class Fragile(Alternating):
    def turn(self, text: str) -> str:
        self.begin(text)
        return self.work()


if __name__ == "__main__":
    main(Fragile, Sturdy)
