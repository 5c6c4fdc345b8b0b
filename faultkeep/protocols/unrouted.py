"""The result of a tool inside the agent, as the model is told it."""

from faultkeep.core.conversation import NOTHING, ParsedReply
from faultkeep.core.exchange import Failure, Reply, Request


class Unrouted:
    name = "conversation"

    def reply(self, text: str, *, error: bool) -> Reply:
        return Reply.of(500 if error else 200, text.encode(errors="replace"), {"content-type": "text/plain"})

    def failure(self, request: Request, failure: Failure) -> Reply:
        return self.reply(f"Error: {failure.message}", error=True)

    def hollow(self, request: Request) -> Reply:
        return self.success(request, "")

    def success(self, request: Request, text: str) -> Reply:
        return self.reply(text, error=False)

    def outcome(self, status: int | None, body: bytes) -> ParsedReply:
        return NOTHING if status is None else ParsedReply(text=body.decode(errors="replace"), error=status >= 300)

    def with_result(self, original: Reply, body: bytes, text: str) -> Reply:
        return self.reply(text, error=False)
