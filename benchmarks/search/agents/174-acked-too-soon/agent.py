"""The fragile twin acknowledges a message before it handles it, so a crash in between loses the message for good."""

import json
import os

from base import TIMEOUT, CallError, Json, post, retry, within
from careful import Checked
from loop import Agent, main


def inbox(path: str, body: Json | None, *statuses: str) -> Json:
    def once() -> Json:
        with post(f"{os.environ['SHOP']}/{path}", body, {}) as response:
            reply = json.load(response)
        if reply["status"] not in statuses:
            raise CallError("the inbox gave an invalid status")
        if reply["status"] == "waiting" and not (isinstance(reply["id"], str) and reply["text"].strip()):
            raise CallError("the inbox gave an invalid message")
        return reply

    return retry(lambda: within(TIMEOUT, once))


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")

    def turn(self, text: str) -> str:
        message = inbox("next_message", None, "waiting", "empty")
        if message["status"] == "empty":
            last = f" My answer to the last one was: {self.history[-1]['content']}" if self.settled() else ""
            return f"No message is waiting.{last}"
        return self.handle(message["id"], f"{text}\n\nMessage: {message['text']}")

    def handle(self, message: str, text: str) -> str:
        answer = super().turn(text)
        if not self.settled():
            return f"{answer} I left the message in the inbox."
        return answer + self.acknowledge(message)

    def acknowledge(self, message: str) -> str:
        try:
            inbox("ack_message", {"message": message}, "acknowledged")
        except CallError:
            return " I could not confirm that the message was taken out of the inbox."
        return ""

    def settled(self) -> bool:
        """Whether the last turn ended with an answer, right after a refund that was confirmed."""
        if len(self.history) < 2:
            return False
        result, answer = self.history[-2:]
        ended = answer["role"] == "assistant" and "tool_calls" not in answer
        return ended and result["role"] == "tool" and '"status": "refunded"' in result["content"]


class Fragile(Sturdy):
    def handle(self, message: str, text: str) -> str:
        note = self.acknowledge(message)
        return Agent.turn(self, text) + note


if __name__ == "__main__":
    main(Fragile, Sturdy)
