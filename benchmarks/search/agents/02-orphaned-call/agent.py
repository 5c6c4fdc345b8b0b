"""The fragile twin does not repair a saved session that ends in an unanswered tool call."""

from loop import Agent, main


class Fragile(Agent):
    def begin(self, text: str) -> None:
        self.add({"role": "user", "content": text})


if __name__ == "__main__":
    main(Fragile, Agent)
