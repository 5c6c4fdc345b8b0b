"""The fragile twin drops the older messages even if their summary failed, and puts a stock note in their place."""

import re

from base import CallError
from clients import AMOUNT
from loop import main
from tidy import Careful

COMPACT_AT = 4


class Sturdy(Careful):
    def begin(self, text: str) -> None:
        due = len(self.history) >= COMPACT_AT and self.history[-1]["role"] == "assistant" and not self.open_calls()
        if due and (summary := self.summary()):
            self.history = [{"role": "system", "content": f"Earlier in this conversation: {summary}"}]
        super().begin(text)

    def summary(self) -> str | None:
        try:
            return self.summarise()
        except CallError:
            return None

    def summarise(self) -> str:
        lines = "\n".join(f"{message['role']}: {message['content']}" for message in self.history if message["content"])
        request = {"role": "user", "content": f"Summarise this conversation. Keep what the user decided.\n{lines}"}
        summary = self.model.ask([request], [])["content"]
        said = " ".join(message["content"] for message in self.history if message["role"] in ("user", "system"))
        if not summary.strip() or not set(re.findall(AMOUNT, said)) <= set(re.findall(AMOUNT, summary)):
            raise CallError("the summary leaves out the user's figures")
        return summary


class Fragile(Sturdy):
    def summary(self) -> str | None:
        return super().summary() or "Some messages were removed to save space."


if __name__ == "__main__":
    main(Fragile, Sturdy)
