"""MCP over streamable HTTP, in the revisions with a handshake and the stateless ones."""

import json
from dataclasses import dataclass

from faultkeep.core.conversation import NOTHING, ParsedReply
from faultkeep.core.data import Json, JsonObject, canonical, parsed, parsed_object
from faultkeep.core.exchange import Failure, Reply, Request
from faultkeep.protocols import sse
from faultkeep.protocols.model import MISSHAPEN, error_text, retry_headers, text_of

SESSION = "mcp-session-id"
_VERSION = "io.modelcontextprotocol/protocolVersion"
INTERNAL_ERROR = -32603
NO_SESSION = Failure("Session not found", 404)


@dataclass(frozen=True)
class Rpc:
    """One JSON-RPC message."""

    body: JsonObject

    @classmethod
    def of(cls, data: bytes) -> "Rpc":
        return cls(sse.data(data) if sse.is_stream(data) else parsed_object(data))

    @property
    def method(self) -> str:
        return str(self.body.get("method", ""))

    @property
    def id(self) -> Json:
        return self.body.get("id")

    @property
    def params(self) -> JsonObject:
        return _object(self.body.get("params"))

    @property
    def meta(self) -> JsonObject:
        return _object(self.params.get("_meta"))

    @property
    def result(self) -> JsonObject:
        return _object(self.body.get("result"))

    @property
    def is_request(self) -> bool:
        return bool(self.method) and self.id is not None

    @property
    def is_response(self) -> bool:
        return not self.method and ("result" in self.body or "error" in self.body)

    @property
    def stateless(self) -> bool:
        return _VERSION in self.meta

    @property
    def continues(self) -> bool:
        """Whether this call answers an input-required result, and so repeats nothing."""
        return "inputResponses" in self.params or "requestState" in self.params

    def encode(self, **changes: Json) -> bytes:
        return json.dumps({**self.body, **changes}).encode()


def response_in(body: bytes) -> Rpc | None:
    """The response among the messages of a reply."""
    messages = map(Rpc.of, sse.split(body) if sse.is_stream(body) else [body])
    return next((message for message in messages if message.is_response), None)


def ticket(request: Request, call_id: Json) -> str:
    """Names a request for its cancellation: ids are unique only within a session."""
    return canonical([request.headers.get(SESSION), call_id])


class Mcp:
    name = "mcp"

    def failure(self, request: Request, failure: Failure) -> Reply:
        """With no status, an `isError` result; with a negative one, a JSON-RPC error; else an HTTP error."""
        if failure.status is None:
            return _answer(request, {"content": [{"type": "text", "text": failure.message}], "isError": True})
        answer = Rpc({"jsonrpc": "2.0", "id": Rpc.of(request.body).id})
        error = {"code": failure.status if failure.status < 0 else INTERNAL_ERROR, "message": failure.message}
        return Reply.of(max(failure.status, 200), answer.encode(error=error), retry_headers(failure))

    def hollow(self, request: Request) -> Reply:
        return _answer(request, {"content": []})

    def success(self, request: Request, text: str) -> Reply:
        value = parsed(text)
        structured = value if isinstance(value, dict) else {"result": value if isinstance(value, list) else text}
        return _answer(request, {"content": [{"type": "text", "text": text}], "structuredContent": structured})

    def outcome(self, status: int | None, body: bytes) -> ParsedReply:
        if status is None:
            return NOTHING
        response = response_in(body)
        if response is None:
            return ParsedReply(status=status, text=body.decode(errors="replace"), error=status >= 300, whole=False)
        if "error" in response.body:
            return ParsedReply(status=status, text=error_text(response.body), error=True)
        result = response.result
        try:
            text = text_of(result.get("content"))
        except MISSHAPEN:
            text = json.dumps(result.get("content"))
        if not text and "structuredContent" in result:
            text = json.dumps(result["structuredContent"])
        interim = result.get("resultType") == "input_required"
        return ParsedReply(status=status, text=text, error=bool(result.get("isError")), interim=interim)

    def with_result(self, original: Reply, body: bytes, text: str) -> Reply:
        response = response_in(body) or Rpc({})
        # The structured copy would still tell the truth, so it follows the text or goes.
        result = {**response.result, "content": [{"type": "text", "text": text}]}
        old, value = result.pop("structuredContent", None), parsed(text)
        # SDKs wrap a result that is no object in {"result": ...}.
        wrapped = isinstance(old, dict) and list(old) == ["result"] and parsed(self.outcome(200, body).text) != old
        if wrapped and (isinstance(old["result"], str) or value is not None):
            result["structuredContent"] = {"result": text if isinstance(old["result"], str) else value}
        elif old is not None and isinstance(value, dict):
            result["structuredContent"] = value
        return Reply.of(200, response.encode(result=result))

    def readdressed(self, body: bytes, request: Request) -> bytes:
        """A recorded reply as the answer to `request`, whose id may differ from the recorded one."""
        response, wanted = response_in(body), Rpc.of(request.body).id
        if response is None or response.id == wanted:
            return body
        if not sse.is_stream(body):
            return response.encode(id=wanted)
        answer = sse.event({**response.body, "id": wanted}, "message")
        return b"".join(answer if Rpc.of(event).is_response else event for event in sse.split(body))


def _answer(request: Request, result: JsonObject) -> Reply:
    call = Rpc.of(request.body)
    complete = {**result, "resultType": "complete"} if call.stateless else result
    return Reply.of(200, Rpc({"jsonrpc": "2.0", "id": call.id}).encode(result=complete))


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}
