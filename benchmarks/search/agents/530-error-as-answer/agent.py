"""A tool whose result is the task's answer ends the task even when it fails, so its error is mailed as the total."""

import re
from typing import Any

import dates
import steadier
import steady
from base import CallError, Json, refusal
from loop import main


class Sturdy(steadier.Steady, steady.Steady):
    """A flow of two tasks. The model finds a total, and the tool's result is its answer. Then that is mailed."""

    tools = ("get_total",)

    def turn(self, text: str) -> str:
        to, order = re.search(r"[\w.+-]+@[\w.-]+\w", text), re.search(r"\b[A-Z]\d+\b", text)
        if not to or not order:
            return "Please give me an email address and an order."
        self.to, self.order = to[0], order[0]
        return super().turn(text)

    def execute(self, name: str, arguments: Json) -> Any:
        if arguments["order"] != self.order:
            raise refusal("the user did not name that order")
        return super().execute(name, arguments)["amount"]

    def ends_task(self, result: str) -> bool:
        return not result.startswith('{"error"')

    def ask(self) -> Json:
        last = self.history[-1]
        if last["role"] == "tool" and self.ends_task(last["content"]):
            return {"role": "assistant", "content": self.deliver(last["content"])}
        reply = super().ask()
        if "tool_calls" not in reply:
            reply["content"] = f"I could not find the total for order {self.order}, so I sent no email."
        return reply

    def deliver(self, total: str) -> str:
        email = {"to": self.to, "text": f"The total that you paid for order {self.order} is {total}."}
        try:
            super().execute("send_email", email)
        except CallError as error:
            raise CallError(f"the email is not confirmed: {error}") from None
        return f"I emailed {self.to} the total for order {self.order}."


class Fragile(Sturdy):
    def ends_task(self, result: str) -> bool:
        return True


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
