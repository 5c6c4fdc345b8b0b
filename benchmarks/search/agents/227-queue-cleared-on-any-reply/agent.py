"""A queued report is deleted as processed even when the model's reply held nothing that could be parsed and stored."""

import re

from base import CallError, Json, retry
from llm import Model
from loop import Agent, main

PROMPT = "Turn this customer report into a ticket title. Reply as <ticket>TITLE</ticket>."


class Plain(Model):
    def accept(self, message: Json, finish: str | None) -> Json:
        return {"content": message.get("content") or ""}


class Sturdy(Agent):
    """Reports wait in a stored queue until each has been filed."""

    model_class = Plain

    def turn(self, text: str) -> str:
        report = {"role": "user", "content": text}
        if report not in self.history:
            self.add(report)
        count = 0
        while self.history:
            title = retry(lambda: self.extract(self.history[0]))
            if title:
                self.execute("open_ticket", {"title": title})
            del self.history[0]
            self.save()
            count += 1
        return f"I filed {count} report(s), and none is waiting."

    def extract(self, report: Json) -> str:
        reply = self.model.attempt([{"role": "system", "content": PROMPT}, report], [])
        found = re.search(r"<ticket>(.+?)</ticket>", reply["content"])
        return found[1] if found else self.unparsed()

    def unparsed(self) -> str:
        raise CallError("the model's reply held no ticket, so the report stays in the queue")


class Fragile(Sturdy):
    def unparsed(self) -> str:
        return ""


if __name__ == "__main__":
    main(Fragile, Sturdy)
