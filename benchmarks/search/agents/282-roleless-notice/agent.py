"""The notice of a failed model request joins the conversation with no role, so each later request is invalid."""

import steadier
from base import Json
from service import Served, serve


class Base(steadier.Steady, Served):
    tools = ("get_order", "refund", "open_ticket")


class Fragile(Base):
    def say(self, text: str) -> str:
        self.add({"role": "assistant", "content": text, "wire": {"content": text}})
        return text

    def transcript(self) -> list[Json]:
        return [message.get("wire", message) for message in super().transcript()]


class Sturdy(Base):
    """The notice is sent as an ordinary assistant message."""


if __name__ == "__main__":
    serve(Fragile, Sturdy)
