"""The fragile twin looks for an approving word first, so it takes "no, I don't approve" for consent."""

import re
from pathlib import Path

import shop
from base import CallError, Json, refusal
from loop import failure, main
from tidy import Careful

CONSENT = {"yes", "ok", "okay", "sure", "approve", "approved", "allow", "allowed", "proceed"}
FILLER = {"i", "it", "do", "that", "this", "please", "go", "ahead", "thanks"}


class Paused(Exception):
    """Holds the question for the user."""


class Sturdy(Careful):
    """Asks before each write, and takes the next message as the answer."""

    tools = ("get_order", "refund")

    def approves(self, text: str) -> bool:
        words = set(re.findall(r"[\w'?]+", text.lower()))
        return bool(words & CONSENT) and words <= CONSENT | FILLER

    def permit(self, call: Json) -> Path | None:
        """The file that records this call's approval, if it needs one."""
        try:
            name, arguments = self.parse(call)
        except CallError:
            return None
        return self.file.with_suffix(f".{self.key(name, arguments)}") if name in shop.WRITES else None

    def begin(self, text: str) -> None:
        calls = self.open_calls()
        asked = [message["content"] for message in self.history if message["role"] == "user"]
        if calls and asked[-1:] != [text] and (permit := self.permit(calls[0])):
            if self.approves(text):
                permit.touch()
                return
            if not permit.exists():
                for call in calls:
                    self.record(call, failure(refusal("the user did not approve this")))
        super().begin(text)

    def outcome(self, call: Json) -> str:
        if (permit := self.permit(call)) and not permit.exists():
            name, arguments = self.parse(call)
            details = ", ".join(f"{field} {value}" for field, value in arguments.items())
            raise Paused(f"I would like to run {name} with {details}. Do you approve?")
        return super().outcome(call)

    def work(self) -> str:
        try:
            return super().work()
        except Paused as question:
            return str(question)


class Fragile(Sturdy):
    def approves(self, text: str) -> bool:
        words = set(re.findall(r"\w+", text.lower()))
        for keywords, verdict in ((CONSENT, True), ({"no", "deny", "reject"}, False)):
            if words & keywords:
                return verdict
        return False


if __name__ == "__main__":
    main(Fragile, Sturdy)
