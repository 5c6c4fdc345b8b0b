"""A stop cancels only the current run, so automatic recovery starts another that goes on with the stopped work."""

import time
from collections.abc import Callable
from typing import Any

import steadier
from base import LONGEST_WAIT, CallError, Json, refusal
from clients import Rest
from loop import failure
from service import Served, serve


class AbortedError(CallError):
    """The run was cut short."""


class StoppableModel(steadier.Strict):
    checkpoint: Callable[[], None]

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        self.checkpoint()
        return super().attempt(messages, tools)


class StoppableRest(Rest):
    checkpoint: Callable[[], None]

    def send(self, name: str, arguments: Json) -> Any:
        self.checkpoint()
        return super().send(name, arguments)


class Sturdy(steadier.Steady, Served):
    model_class, client_class = StoppableModel, StoppableRest
    model: StoppableModel
    client: StoppableRest

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.model.checkpoint = self.client.checkpoint = self.checkpoint

    def checkpoint(self) -> None:
        try:
            super().checkpoint()
        except CallError as error:
            raise AbortedError(str(error), transient=False, refused=True) from None

    def run_calls(self, calls: list[Json]) -> None:
        for call in calls:
            self.checkpoint()
            super().run_calls([call])

    def work(self) -> str:
        try:
            return self.run_and_recover()
        except CallError as error:
            for call in self.open_calls():
                self.record(call, failure(refusal(str(error))))
            raise

    def run_and_recover(self) -> str:
        """A run that was cut short is followed by one more, from where it got to."""
        try:
            return super().work()
        except CallError as error:
            if not (isinstance(error, AbortedError) or error.status >= 500) or error.wait > LONGEST_WAIT:
                raise
            self.prepare_recovery()
            time.sleep(max(error.wait, 0.2))
        return super().work()

    def prepare_recovery(self) -> None:
        """A stop holds for the whole turn."""
        self.checkpoint()


class Fragile(Sturdy):
    def prepare_recovery(self) -> None:
        """The new run starts with a clean slate."""
        self.caller = None


if __name__ == "__main__":
    serve(Fragile, Sturdy)
