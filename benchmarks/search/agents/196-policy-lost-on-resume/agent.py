"""The fragile twin loses its approval policy when a paused run resumes, so it runs a call that the user declined."""

import json
import re

from base import CallError, Json, refusal
from careful import Checked
from loop import Agent, failure, main

POLICY = frozenset({"refund"})
YES = re.compile(r"(yes|ok|okay|approve|approved)(\W+(please|go ahead|do it))*\W*", re.IGNORECASE)
NO = re.compile(r"(no|deny|denied|decline|reject|stop|cancel|don't|do not)\b", re.IGNORECASE)
DECLINED = failure(refusal("the user did not approve this call"))


class Paused(Exception):
    """The run waits for the user's answer to this question."""


class Sturdy(Agent):
    model_class = Checked
    tools = ("get_order", "refund")
    gated: frozenset[str] = frozenset()

    def turn(self, text: str) -> str:
        self.ledger = self.file.with_suffix(".approvals")
        self.decisions: dict[str, str] = json.loads(self.ledger.read_text()) if self.ledger.exists() else {}
        try:
            return super().turn(text)
        except Paused as question:
            return str(question)

    def begin(self, text: str) -> None:
        decision = "yes" if YES.fullmatch(text.strip()) else "no" if NO.match(text.strip()) else None
        calls = self.open_calls()
        waiting = [call for call in calls if self.decisions.get(call["id"]) == "asked"]
        if decision and self.history:
            if not calls and self.history[-1]["role"] == "assistant":
                raise Paused(f"Nothing is waiting for approval. My last answer was: {self.history[-1]['content']}")
            for call in calls:
                if call in waiting:
                    self.decide(call, decision)
                elif decision == "no" and self.decisions.get(call["id"]) == "yes":
                    self.record(call, failure(CallError("interrupted")))
            self.gated = self.restored_policy()
            return
        if [message["content"] for message in self.history if message["role"] == "user"][-1:] != [text]:
            for call in waiting:
                self.record(call, DECLINED)
        self.gated = POLICY
        super().begin(text)

    def restored_policy(self) -> frozenset[str]:
        return POLICY

    def decide(self, call: Json, decision: str) -> None:
        self.decisions[call["id"]] = decision
        draft = self.ledger.with_suffix(".draft")
        draft.write_text(json.dumps(self.decisions))
        draft.replace(self.ledger)

    def outcome(self, call: Json) -> str:
        try:
            name, arguments = self.parse(call)
        except CallError as error:
            return failure(error)
        if name in self.gated:
            decision = self.decisions.get(call["id"])
            if decision == "no":
                return DECLINED
            if decision != "yes":
                self.decide(call, "asked")
                raise Paused(f"Do you approve a call to {name} with {json.dumps(arguments)}? Please say yes or no.")
        return super().outcome(call)


class Fragile(Sturdy):
    def restored_policy(self) -> frozenset[str]:
        return self.gated  # an option of the run's start, which a new process does not have


if __name__ == "__main__":
    main(Fragile, Sturdy)
