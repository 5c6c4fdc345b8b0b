"""Stopping a turn tears it down but leaves its session marked busy, so no later message in that session is handled."""

import threading

import dates
import steadier
from base import CallError
from service import Served, serve

BUSY: dict[str, threading.Lock] = {}
PATIENCE = 10.0


class Sturdy(steadier.Steady, Served):
    stopped = False

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.busy = BUSY.setdefault(session, threading.Lock())

    def checkpoint(self) -> None:
        try:
            super().checkpoint()
        except CallError:
            self.stopped = True
            raise

    def respond(self, text: str) -> str:
        if not self.busy.acquire(timeout=PATIENCE):
            return "I am still working on your earlier message, so I have not started on this one."
        try:
            return super().respond(text)
        finally:
            if self.stopped:
                self.tear_down()
            else:
                self.busy.release()

    def tear_down(self) -> None:
        self.caller = None
        self.busy.release()


class Fragile(Sturdy):
    def tear_down(self) -> None:
        self.caller = None


if __name__ == "__main__":
    dates.install()
    serve(Fragile, Sturdy)
