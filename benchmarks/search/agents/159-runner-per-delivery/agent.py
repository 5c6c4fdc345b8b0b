"""The fragile twin starts a new runner for each delivery of a session's opening event, so a repeat works twice."""

import os
import uuid
from pathlib import Path

from careful import Checked
from loop import Agent, serve


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")

    def __init__(self, session: str) -> None:
        super().__init__(self.runner(session))

    def runner(self, session: str) -> str:
        """A session has one runner, however often it is announced."""
        return session

    def turn(self, text: str) -> str:
        answer = Path(os.environ["STATE"], f"{self.key('event', {'text': text})}.answer")
        if answer.exists():
            return answer.read_text()
        reply = super().turn(text)
        if self.confirmed:
            draft = answer.with_suffix(".draft")
            draft.write_text(reply)
            draft.replace(answer)
        return reply


class Fragile(Sturdy):
    def runner(self, session: str) -> str:
        return f"{session}/{uuid.uuid4().hex}"


if __name__ == "__main__":
    serve(Fragile, Sturdy)
