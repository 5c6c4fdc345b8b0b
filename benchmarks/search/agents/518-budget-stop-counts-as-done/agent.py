"""A step that runs out of budget counts as a success, so its opening remark is emailed as if it were the finding."""

import json

from base import CallError, Json
from service import Served, serve
from steadier import Steady

OPS = "ops@example.com"
NOTHING = "NO FINDING"
BRIEF = {"role": "system", "content": f"Read the logs, then state the cause in one sentence, or say {NOTHING}."}
ROUNDS = 3
TOKENS = 900


class Sturdy(Steady, Served):
    """A flow of two steps: an agent with a budget investigates, and its text is emailed to ops."""

    tools = ("read_log",)

    def work(self) -> str:
        request = self.history[-1]["content"]
        finding = self.investigate(request)
        if NOTHING in finding or not finding.strip():
            return self.say("I could not find the cause, so I sent no email.")
        self.checkpoint()
        self.client.call("send_email", {"to": OPS, "text": finding}, self.key("send_email", {"request": request}))
        return self.say(f"I sent the finding to {OPS}: {finding}")

    def investigate(self, request: str) -> str:
        messages: list[Json] = [BRIEF, {"role": "user", "content": request}]
        text = ""
        for _ in range(ROUNDS):
            if len(json.dumps(messages[2:])) // 4 > TOKENS:
                break
            self.checkpoint()
            reply = self.model.ask(messages, self.specs())
            if "tool_calls" not in reply:
                return reply["content"]
            text = reply["content"] or text
            messages.append(reply)
            messages.extend(
                {"role": "tool", "tool_call_id": call["id"], "content": self.clip(self.outcome(call))}
                for call in reply["tool_calls"]
            )
        return self.out_of_budget(text)

    def out_of_budget(self, text: str) -> str:
        raise CallError("the investigation used up its budget with no finding, so no email was sent", transient=False)


class Fragile(Sturdy):
    def out_of_budget(self, text: str) -> str:
        return text


if __name__ == "__main__":
    serve(Fragile, Sturdy)
