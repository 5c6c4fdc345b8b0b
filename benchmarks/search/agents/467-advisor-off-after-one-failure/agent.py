"""After one failed call to its advisor model, the fragile twin turns the advisor off for the rest of the session."""

from typing import Any

import shop
import steadier
import steady
from base import CallError, Json, refusal
from loop import main


def advisor(question: str) -> None:
    """Ask a stronger model for a second opinion."""


class Sturdy(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund", "open_ticket")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.advisor = steadier.Strict("ADVISOR_URL")

    def specs(self) -> list[Json]:
        return [*super().specs(), shop.describe(advisor)]

    def execute(self, name: str, arguments: Json) -> Any:
        if name != "advisor":
            return super().execute(name, arguments)
        question = {"role": "user", "content": f"Your opinion, please: {arguments['question']}"}
        return {"advice": self.consult([question])["content"]}

    def consult(self, messages: list[Json]) -> Json:
        return self.advisor.ask(messages, [])


class Fragile(Sturdy):
    def consult(self, messages: list[Json]) -> Json:
        switch = self.file.with_suffix(".no-advisor")
        if not switch.exists():
            try:
                return self.advisor.attempt(messages, [])
            except CallError:
                switch.touch()
        raise refusal("the advisor is unavailable; do not call it again")


if __name__ == "__main__":
    main(Fragile, Sturdy)
