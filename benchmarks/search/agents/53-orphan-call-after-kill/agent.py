"""The fragile twin restores a session that ended during a tool call as it is, with that call left unanswered."""

from loop import Agent, main


class Sturdy(Agent):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Sturdy):
    def begin(self, text: str) -> None:
        self.add({"role": "user", "content": text})


if __name__ == "__main__":
    main(Fragile, Sturdy)
