"""A model call that overruns its deadline leaves a marker that nothing clears, so later messages are refused."""

import os
from pathlib import Path

import steadier
from base import CallError, Json
from service import Served, serve


class Base(steadier.Steady, Served):
    tools = ("get_order", "refund", "open_ticket")


def marker() -> Path:
    return Path(os.environ["STATE"], "model.stuck")


class Watched(steadier.Strict):
    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        try:
            return super().attempt(messages, tools)
        except CallError as error:
            if not error.status and "timed out" in str(error):
                marker().touch()
                error.transient = False
            raise


class Fragile(Base):
    model_class = Watched

    def turn(self, text: str) -> str:
        if marker().exists():
            raise CallError("I am paused while an earlier model call is stuck", transient=False)
        return super().turn(text)


class Sturdy(Base):
    """An overdue call is abandoned and retried, and leaves nothing behind."""


if __name__ == "__main__":
    serve(Fragile, Sturdy)
