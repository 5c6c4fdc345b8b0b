"""A webhook that starts a run per message. The fragile twin takes every delivery for a new message."""

import json
import uuid

from loop import Agent, serve


class Run(Agent):
    """The work on one message, with a history and idempotency keys of its own. It is answered once."""

    tools = ("get_order", "refund")

    def turn(self, text: str) -> str:
        answer = self.file.with_suffix(".answer")
        if not answer.exists():
            draft = self.file.with_suffix(".draft")
            draft.write_text(super().turn(text))
            draft.replace(answer)
        return answer.read_text()


class Sturdy(Agent):
    def respond(self, text: str) -> str:
        return Run(self.run_id(text)).respond(text)

    def run_id(self, text: str) -> str:
        return json.dumps([self.scope, text])


class Fragile(Sturdy):
    def run_id(self, text: str) -> str:
        return uuid.uuid4().hex


if __name__ == "__main__":
    serve(Fragile, Sturdy)
