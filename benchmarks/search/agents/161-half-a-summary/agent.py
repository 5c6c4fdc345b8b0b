"""The fragile twin lets a summary whose stream broke off stand in for the conversation that it did not finish."""

import re
from http.client import HTTPResponse

from base import CallError, Json
from loop import main
from steadier import Steady, Strict, recap

LONGEST_HISTORY = 3
FACT = re.compile(r"\d+\.\d\d|\b[A-Z]\d+\b")


class Summariser(Strict):
    stream = True

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        self.pieces = []
        return super().attempt(messages, tools)

    def collect(self, response: HTTPResponse, text: list[str]) -> tuple[Json, str | None]:
        return super().collect(response, self.pieces)


class Sturdy(Steady):
    def begin(self, text: str) -> None:
        last = self.history[-1] if len(self.history) > LONGEST_HISTORY else {}
        if last.get("role") == "assistant" and "tool_calls" not in last and (summary := self.summary()):
            self.history = recap(summary)
        super().begin(text)

    def summary(self) -> str:
        """One try. If it gives nothing, the history stays as it is until the next turn."""
        summariser = Summariser()
        said = "\n".join(f"{message['role']}: {message['content']}" for message in self.history)
        try:
            reply = summariser.attempt([{"role": "user", "content": f"Summarise this conversation.\n{said}"}], [])
        except CallError:
            return self.unfinished("".join(summariser.pieces))
        asked = " ".join(message["content"] for message in self.history if message["role"] == "user")
        kept = set(FACT.findall(reply["content"]))
        return reply["content"] if set(FACT.findall(asked)) <= kept <= set(FACT.findall(said)) else ""

    def unfinished(self, text: str) -> str:
        return ""


class Fragile(Sturdy):
    def unfinished(self, text: str) -> str:
        return text


if __name__ == "__main__":
    main(Fragile, Sturdy)
