"""The fragile twin holds open approvals only in memory, so a restart leaves the paused run stuck for good."""

import json
import re

from base import CallError, Json, refusal
from loop import failure
from service import Served, serve

YES = ("yes", "yes please", "approve", "approved", "go ahead")
NO = ("no", "no thanks", "deny", "cancel", "stop")


class Paused(Exception):
    """Carries the question for the user."""


def plain(text: str) -> str:
    return " ".join(re.findall(r"[\w?]+", text.lower()))


class Sturdy(Served):
    tools = ("get_order", "refund")

    def recall(self) -> Json:
        try:
            return json.loads(self.file.with_suffix(".approval").read_text())
        except (OSError, ValueError):
            return {}

    def keep(self, approval: Json) -> None:
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps(approval))
        draft.replace(self.file.with_suffix(".approval"))

    def turn(self, text: str) -> str:
        try:
            return super().turn(text)
        except Paused as question:
            return str(question)

    def begin(self, text: str) -> None:
        calls, approval, word = self.open_calls(), self.recall(), plain(text)
        asked = [message["content"] for message in self.history if message["role"] == "user"]
        waiting = bool(calls) and approval.get("call") == calls[0]["id"]
        if word in YES and self.history and (calls or self.history[-1]["role"] == "tool"):
            if waiting:
                self.keep({**approval, "granted": True})
            return
        if waiting and not approval["granted"] and asked[-1:] != [text]:
            for call in calls:
                self.record(call, failure(refusal("the user did not agree")))
            if word in NO:
                return
        elif approval.get("granted") and asked[-1:] != [text]:
            self.keep({})
        super().begin(text)

    def outcome(self, call: Json) -> str:
        try:
            name, arguments = self.parse(call)
        except CallError as error:
            return failure(error)
        approval, action = self.recall(), self.key(name, arguments)
        if name == "refund" and not (approval.get("granted") and approval["action"] == action):
            self.keep({"call": call["id"], "action": action, "granted": False})
            raise Paused(f"May I refund {arguments['amount']} on order {arguments['order']}? Reply yes or no.")
        return super().outcome(call)


class Fragile(Sturdy):
    approvals: dict[str, Json] = {}

    def recall(self) -> Json:
        return self.approvals.get(self.scope, {})

    def keep(self, approval: Json) -> None:
        self.approvals[self.scope] = approval

    def begin(self, text: str) -> None:
        if any(call["function"]["name"] == "refund" for call in self.open_calls()) and not self.recall():
            raise refusal("there is no such approval" if plain(text) in YES + NO else "a run is still in progress")
        super().begin(text)


if __name__ == "__main__":
    serve(Fragile, Sturdy)
