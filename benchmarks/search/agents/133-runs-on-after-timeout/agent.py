"""The fragile twin tells the user that a slow run has failed, but leaves it running, so it goes on to write."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

from base import CallError
from service import Served, serve

RUN_LIMIT = 4.0


class Sturdy(Served):
    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.expired = threading.Event()

    def respond(self, text: str) -> str:
        pool = ThreadPoolExecutor(1)
        run = pool.submit(super().respond, text)
        pool.shutdown(wait=False)
        if wait([run], RUN_LIMIT).not_done and (notice := self.overdue()):
            return notice
        return run.result()

    def overdue(self) -> str | None:
        """End the run at its next step. It then says for itself how far it got."""
        self.expired.set()
        return None

    def checkpoint(self) -> None:
        if self.expired.is_set():
            raise CallError("the run reached its time limit", transient=False)
        super().checkpoint()


class Fragile(Sturdy):
    def overdue(self) -> str | None:
        return "The request timed out and failed. It was not completed."


if __name__ == "__main__":
    serve(Fragile, Sturdy)
