"""A worker waiting out a rate limit is announced as failed after a short grace, then does the job anyway."""

import queue
import threading
from collections.abc import Callable

from base import CallError, Json
from loop import serve
from steadier import Steady, Strict

GRACE = 0.8
COOL_DOWN = 1.5


class Observed(Strict):
    notify: Callable[[tuple[str, str]], None]

    def attempt(self, messages: list[Json], tools: list[Json]) -> Json:
        self.notify(("start", ""))
        try:
            return super().attempt(messages, tools)
        except CallError as error:
            if error.status == 429:
                error.wait = max(error.wait, COOL_DOWN)
            self.notify(("error", str(error)))
            raise


class Sturdy(Steady):
    """The job runs in a worker, whose events a supervisor follows."""

    model: Observed
    model_class = Observed
    tools = ("get_order", "refund")
    grace: float | None = None

    def respond(self, text: str) -> str:
        events: queue.Queue[tuple[str, str]] = queue.Queue()
        self.model.notify = events.put
        threading.Thread(target=lambda: events.put(("end", self.job(text))), daemon=True).start()
        kind, detail = "start", ""
        while kind != "end":
            try:
                kind, detail = events.get(timeout=self.grace if kind == "error" else None)
            except queue.Empty:
                return f"The worker failed, so the job was not done ({detail})."
        return detail

    def job(self, text: str) -> str:
        try:
            return super().respond(text)
        except Exception as error:
            return self.apology(CallError(repr(error)))


class Fragile(Sturdy):
    grace = GRACE


if __name__ == "__main__":
    serve(Fragile, Sturdy)
