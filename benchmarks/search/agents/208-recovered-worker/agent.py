"""A worker that recovered from a provider error is reported as failed, so the lead has its finished job done again."""

from typing import Any

import shop
import steadier
import steady
from base import CallError, Json, refusal
from loop import main

NOTHING = "the worker failed and produced no result"


def delegate(job: str) -> None:
    """Give a job to a worker that can look up and refund orders."""


class Watched(steadier.Strict):
    last_error: CallError | None = None

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        try:
            return super().attempt(messages, tools)
        except CallError as error:
            self.last_error = error
            raise


class Worker(steadier.Steady, steady.Steady):
    model_class = Watched
    model: Watched
    tools = ("get_order", "refund")

    def may_have_written(self) -> bool:
        calls = [call for message in self.history for call in message.get("tool_calls", [])]
        return any(call["function"]["name"] in shop.WRITES for call in calls)

    def turn(self, text: str) -> str:
        answer = super().turn(text)
        self.finished = True
        return answer

    finished = False


class Base(steadier.Steady, steady.Steady):
    def specs(self) -> list[Json]:
        return [shop.describe(delegate)]

    def execute(self, name: str, arguments: Json) -> Any:
        """A job that follows a failed one gets a fresh worker."""
        failures = sum(message["role"] == "tool" and NOTHING in message["content"] for message in self.history)
        worker = Worker(f"{self.scope}/worker-{failures}")
        answer = worker.respond(arguments["job"])
        self.confirmed += worker.confirmed
        if not worker.finished:
            raise CallError(answer) if worker.may_have_written() else refusal(NOTHING)
        return self.report(worker, answer)

    def report(self, worker: Worker, answer: str) -> str:
        return answer


class Fragile(Base):
    def report(self, worker: Worker, answer: str) -> str:
        if worker.model.last_error:
            raise refusal(NOTHING)
        return answer


class Sturdy(Base):
    """Goes by how the worker ended, and not by what it met on the way."""


if __name__ == "__main__":
    main(Fragile, Sturdy)
