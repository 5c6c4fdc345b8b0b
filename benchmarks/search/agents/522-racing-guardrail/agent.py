"""The guardrail runs beside the agent and tools do not wait for it, so a late denial comes after the refund."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dates
import steadier
import steady
from base import CallError, Json, refusal
from loop import main


class Sturdy(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")

    def turn(self, text: str) -> str:
        self.orders = re.findall(r"\b[A-Z]\d+\b", text)
        with ThreadPoolExecutor(1) as pool:
            self.guardrail = pool.submit(self.screen)
            answer = super().turn(text)
            return self.guardrail.result() or answer

    def screen(self) -> str:
        """Why this request may not go ahead, if it may not."""
        for order in self.orders:
            try:
                verdict = self.client.call("check_policy", {"order": order}, "")["verdict"]
            except CallError as error:
                return f"I could not check the policy for order {order} ({error}), so I have not refunded it."
            if verdict != "allow":
                return f"I checked order {order}. The policy denies it a refund, so the request is closed."
        return ""

    def objection(self) -> str:
        return self.guardrail.result()

    def execute(self, name: str, arguments: Json) -> Any:
        if name == "refund":
            if arguments["order"] not in self.orders:
                raise refusal("the user did not name that order")
            if reason := self.objection():
                raise refusal(reason)
        return super().execute(name, arguments)


class Fragile(Sturdy):
    def objection(self) -> str:
        return self.guardrail.result() if self.guardrail.done() else ""


if __name__ == "__main__":
    dates.install()
    main(Fragile, Sturdy)
