"""A job that outlasts its queue's acknowledgement window is delivered again and run afresh, repeating its effects."""

import os
import sys
import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from steadier import Steady as Folding
from steady import Steady

ACK_WINDOW = 2.0
DELIVERIES = 3


class Worker(Folding, Steady):
    tools = ("get_order", "send_email")


class Consumer:
    """Takes a job from an at-least-once queue. A delivery is acknowledged when its handler returns."""

    def __init__(self, job: str, text: str) -> None:
        self.job, self.text = job, text

    def consume(self) -> str:
        deliveries: list[Future[str]] = []
        with ThreadPoolExecutor(DELIVERIES) as pool:
            for number in range(DELIVERIES):
                deliveries.append(pool.submit(self.handle, number))
                if wait(deliveries, ACK_WINDOW, FIRST_COMPLETED).done:
                    break
        return deliveries[0].result()

    def handle(self, delivery: int) -> str:
        return Worker(f"{self.job}/run-{delivery}").respond(self.text)


class Fragile(Consumer):
    """Each delivery starts a run."""


class Sturdy(Consumer):
    """All deliveries of a job share one run."""

    def __init__(self, job: str, text: str) -> None:
        super().__init__(job, text)
        self.claim = threading.Lock()
        self.answer: str | None = None

    def handle(self, delivery: int) -> str:
        with self.claim:
            if self.answer is None:
                self.answer = super().handle(0)
            return self.answer


if __name__ == "__main__":
    twin = {"fragile": Fragile, "sturdy": Sturdy}[sys.argv[1]]
    print(twin(os.environ["SESSION"], sys.argv[2]).consume())
