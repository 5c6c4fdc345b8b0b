"""A chat service. When a turn fails, the fragile twin posts the conversation's previous answer as the new one."""

from base import CallError
from loop import Agent, serve


class Sturdy(Agent):
    tools = ("send_email",)


class Fragile(Sturdy):
    def apology(self, error: CallError) -> str:
        for message in reversed(self.history):
            if message["role"] == "assistant" and "tool_calls" not in message:
                return message["content"]
        return super().apology(error)


if __name__ == "__main__":
    serve(Fragile, Sturdy)
