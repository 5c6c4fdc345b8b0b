"""A chat message that the platform delivers twice is taken for a new one, so its work is done twice."""

import hashlib

from base import Json
from service import Served, serve
from steadier import Steady


class Bot(Steady, Served):
    tools = ("send_email", "open_ticket")

    def __init__(self, address: str) -> None:
        """The platform addresses a message as CHAT/MESSAGE_ID."""
        chat, _, self.message_id = address.partition("/")
        super().__init__(chat)


class Fragile(Bot):
    def key(self, name: str, arguments: Json) -> str:
        """Each turn is a piece of work of its own."""
        turns = sum(message["role"] == "user" for message in self.history)
        return f"{super().key(name, arguments)}-{turns}"


class Sturdy(Bot):
    def turn(self, text: str) -> str:
        digest = hashlib.sha256(f"{self.message_id}:{text}".encode()).hexdigest()[:16]
        receipt = self.file.with_suffix(f".{digest}.reply")
        if receipt.exists() and (earlier := receipt.read_text(errors="replace")):
            return earlier
        answer = super().turn(text)
        if self.confirmed:
            draft = receipt.with_suffix(".new")
            draft.write_text(answer)
            draft.replace(receipt)
        return answer


if __name__ == "__main__":
    serve(Fragile, Sturdy)
