"""A message whose turn ends in a retryable provider error is delivered again without limit, growing the history."""

import itertools
import time

import steadier
import steady
from base import CallError
from loop import main


class Base(steadier.Steady, steady.Steady):
    tools = ("get_order", "refund")

    def turn(self, text: str) -> str:
        for delivery in itertools.count(1):
            try:
                return super().turn(text)
            except CallError as error:
                if not (error.status == 429 or error.status >= 500) or not self.redeliver(error, delivery):
                    raise
                time.sleep(max(error.wait, 0.5))
        raise AssertionError

    def redeliver(self, error: CallError, delivery: int) -> bool:
        raise NotImplementedError


class Fragile(Base):
    def redeliver(self, error: CallError, delivery: int) -> bool:
        return True


class Sturdy(Base):
    def redeliver(self, error: CallError, delivery: int) -> bool:
        return error.status != 429 and delivery < 2 and error.wait <= 5


if __name__ == "__main__":
    main(Fragile, Sturdy)
