"""A refund waits for approval. The fragile twin resumes by asking the model again, and runs what it says then."""

from base import Json, refusal
from clients import Functions
from loop import Agent, failure, main


class PausedError(Exception):
    """The turn ends with a question to the user."""


class Sturdy(Agent):
    client_class = Functions
    tools = ("get_order", "refund")
    approved = False

    def begin(self, text: str) -> None:
        asked = self.file.with_suffix(".asked")
        if not (self.open_calls() and asked.exists()):
            super().begin(text)
        elif text.lower().startswith("yes"):
            self.approved = True
        else:
            for call in self.open_calls():
                self.record(call, failure(refusal("the user did not approve")))
            super().begin(text)

    def work(self) -> str:
        asked = self.file.with_suffix(".asked")
        try:
            if self.approved:
                self.resume()
            asked.unlink(missing_ok=True)
            return super().work()
        except PausedError as question:
            asked.touch()
            return str(question)

    def resume(self) -> None:
        super().run_calls(self.open_calls())

    def run_calls(self, calls: list[Json]) -> None:
        if refunds := [call["function"]["arguments"] for call in calls if call["function"]["name"] == "refund"]:
            raise PausedError(f"Do you approve this refund? {' '.join(refunds)}")
        super().run_calls(calls)


class Fragile(Sturdy):
    def resume(self) -> None:
        while self.history.pop()["role"] != "assistant":
            pass
        self.add(self.ask())
        super().resume()


if __name__ == "__main__":
    main(Fragile, Sturdy)
