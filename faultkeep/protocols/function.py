"""A function that the user has wrapped, and the message on an edge or in a user's turn.

A reply marked `own` is the function's, untouched, so the caller keeps the very object that was returned or raised.
"""

import json

from faultkeep.core.conversation import NOTHING, ParsedReply
from faultkeep.core.data import Json, JsonObject, as_text, parsed
from faultkeep.core.exchange import Ability, Boundary, Call, Failure, Reply, Request
from faultkeep.protocols.model import error_text

BOUNDARIES: dict[str, Boundary] = {"tool": "tool", "memory": "memory", "edge": "edge"}
OFFERS = frozenset({Ability.INTERCEPT, Ability.CONNECTION, Ability.RESULT})


class Function:
    name = "function"

    def echo(self, call: Call) -> Reply:
        """A message that arrives as it was sent."""
        return _reply(200, own=True, value=parsed(call.request.body).get("message"))

    def failure(self, request: Request, failure: Failure) -> Reply:
        status = 504 if failure.reason == "timeout" else max(failure.status or 500, 0) or 500
        return _reply(status, error={"message": failure.message, "retry_after": failure.retry_after})

    def returned_error(self, failure: Failure) -> Reply:
        """A `failure` that the function returns as text, instead of raising it."""
        text = f"Error: {failure.message}"
        return _reply(200, text=text, error={"message": text})

    def hollow(self, request: Request) -> Reply:
        return _reply(200, value=None)

    def success(self, request: Request, text: str) -> Reply:
        return _reply(200, text=text)

    def with_result(self, original: Reply, body: bytes, text: str) -> Reply:
        return _reply(200, text=text)

    def outcome(self, status: int | None, body: bytes) -> ParsedReply:
        if status is None:
            return NOTHING
        if not isinstance(answer := parsed(body), dict):
            return ParsedReply(status=status, text=body.decode(errors="replace"), whole=bool(body))
        if "error" in answer:
            return ParsedReply(status=status, text=error_text(answer), error=True)
        return ParsedReply(text=as_text(answer.get("text", answer.get("value"))))


def call_in(boundary: Boundary, request: Request, offers: frozenset[Ability] = OFFERS) -> tuple[Call, tuple[str, ...]]:
    """The call that a wrapper describes, and the edges that its message came over."""
    description: JsonObject = parsed(request.body)
    name, message = str(description["name"]), description.get("message")
    arguments = description.get("arguments", message if isinstance(message, dict) else {"message": message})
    edges = tuple(f"{source}->{name}" for source in description.get("sources", ()))
    return Call(boundary, name, Function(), request, offers, dict(arguments)), edges


def _reply(status: int, **body: Json) -> Reply:
    return Reply.of(status, json.dumps(body).encode())
