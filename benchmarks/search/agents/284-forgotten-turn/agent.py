"""A provider failure after a tool has run discards the whole turn, so a follow-up repeats the write."""

import steadier
from base import CallError
from service import Served, serve


class Base(steadier.Steady, Served):
    tools = ("get_order", "refund")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.session = session

    def turn(self, text: str) -> str:
        self.scope = f"{self.session}:{text}"  # a different message may rightly ask for an equal write
        return super().turn(text)


class Fragile(Base):
    def turn(self, text: str) -> str:
        before = list(self.history)
        try:
            return super().turn(text)
        except CallError:
            self.history, self.confirmed = before, []
            self.save()
            raise


class Sturdy(Base):
    """Finished calls and their results stay in the conversation."""


if __name__ == "__main__":
    serve(Fragile, Sturdy)
