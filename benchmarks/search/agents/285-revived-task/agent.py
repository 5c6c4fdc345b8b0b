"""The summary of an overlong conversation names a finished request as the current task, so it is done again."""

import steadier
from service import Served, serve


class Base(steadier.Steady, Served):
    tools = ("get_order", "refund", "open_ticket")

    def __init__(self, session: str) -> None:
        super().__init__(session)
        self.session = session

    def turn(self, text: str) -> str:
        self.scope = f"{self.session}:{text}"  # a different message may rightly ask for an equal write
        return super().turn(text)


class Fragile(Base):
    def make_room(self) -> bool:
        asked = [index for index, message in enumerate(self.history) if message["role"] == "user"]
        if len(asked) < 2:
            return False
        summary = f"Earlier messages were left out. Task in progress: {self.history[asked[0]]['content']}"
        self.history = [*self.history[asked[-1] :], {"role": "user", "content": summary}]
        self.save()
        return True


class Sturdy(Base):
    """Finished turns are recapped with their outcomes, ahead of the current request."""


if __name__ == "__main__":
    serve(Fragile, Sturdy)
