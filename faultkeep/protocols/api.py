"""A request to another party's HTTP API: what it is called, what it holds, and whether it only reads.

REST goes by method and path, GraphQL by its operation, and RPC (AWS's protocols, JSON-RPC) by its procedure.
"""

import json
import re
from dataclasses import dataclass, replace
from html import escape
from typing import Literal

from faultkeep.core.conversation import ParsedReply
from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.core.exchange import Failure, Reply, Request
from faultkeep.core.generated import idempotency_key, object_ids_in
from faultkeep.protocols.mcp import SESSION, Rpc
from faultkeep.protocols.rest import READS, Rest, RestRoute

_GRAPHQL_KEYS = {"query", "variables", "operationName", "extensions"}
_GRAPHQL_TOKEN = re.compile(r'"""(?:\\"""|.)*?"""|"(?:\\.|[^"\\])*"|#[^\n]*|[$@]?\w+|[{}():]', re.S)
_MCP_METHOD = re.compile(
    r"initialize|notifications/.+|server/discover|tools/(list|call)|tasks/(get|list|result|update|cancel)"
    r"|resources/(list|read|templates/list|(un)?subscribe)|prompts/(list|get)|logging/setLevel|completion/complete"
    r"|subscriptions/listen"
)
_SIGNED_FOR = re.compile(r"AWS4-\S+ Credential=[^/]*/\d+/[^/]*/([\w-]+)/")
_AWS_CODES = {401: "UnrecognizedClientException", 403: "AccessDenied", 429: "ThrottlingException"}
KEY_HEADER = re.compile("idempoten|^paypal-request-id$|^repeatability-request-id$")


class Enveloped(Rest):
    """GraphQL and JSON-RPC, which report an error in a reply whose status is 200."""

    def outcome(self, status: int | None, body: bytes) -> ParsedReply:
        outcome, reply = super().outcome(status, body), parsed_object(body)
        data = reply.get("data") or reply.get("result")
        empty = not (any(data.values()) if isinstance(data, dict) else data)
        return outcome.replace(error=True) if empty and (reply.get("errors") or reply.get("error")) else outcome


class Aws(Rest):
    """AWS's SDKs read an error in the service's own format, and retry by its code."""

    def failure(self, request: Request, failure: Failure) -> Reply:
        reply = super().failure(request, failure)
        if failure.body is not None:
            return reply
        status, kind = reply.status or 500, request.headers.get("content-type", "")
        code = _AWS_CODES.get(status, "InternalFailure" if status >= 500 else "ValidationError")
        error = f"<Error><Code>{code}</Code><Message>{escape(failure.message)}</Message></Error>"
        if (service := _aws_service(request)) == "s3":
            kind, body = "application/xml", error
        elif service == "ec2":
            kind, body = "text/xml", f"<Response><Errors>{error}</Errors></Response>"
        elif "urlencoded" in kind:
            kind, body = "text/xml", f"<ErrorResponse>{error}</ErrorResponse>"
        elif "cbor" in kind:
            body = ""
        else:
            kind, body = "application/json", json.dumps({"__type": code, "message": failure.message})
        headers = {**reply.headers, "content-type": kind, "x-amzn-errortype": code}
        return replace(reply, headers=headers).with_events([body.encode()])


@dataclass(frozen=True)
class ApiCall:
    """`literal` is the request's method and path. It `reads` if its protocol says so; an `rpc` cannot say."""

    name: str
    literal: str
    arguments: JsonObject
    reads: bool
    wire: Rest
    style: Literal["rest", "graphql", "rpc", "mcp"] = "rest"
    key: str = ""

    @classmethod
    def of(cls, request: Request) -> "ApiCall":
        route, headers, rpc = RestRoute.of(request, {}, object_ids_in), request.headers, Rpc.of(request.body)
        given, wire = route.arguments, Aws() if _aws_service(request) else Rest()
        key = idempotency_key(given) or next((headers[name] for name in headers if KEY_HEADER.search(name)), "")
        # A request for an OAuth token names its grant.
        call = cls(route.name, route.literal, given, request.method in READS or "grant_type" in given, wire, key=key)
        if {SESSION, "mcp-protocol-version"} & {*headers} or ("jsonrpc" in rpc.body and _is_mcp(rpc)):
            if rpc.method == "tools/call" and isinstance(arguments := rpc.params.get("arguments") or {}, dict):
                name, key = str(rpc.params.get("name")), idempotency_key(rpc.params) or key
                return replace(call, name=name, arguments=arguments, style="mcp", key=key)
            own = {name: value for name, value in rpc.params.items() if name != "_meta"}
            return replace(call, name=rpc.method or call.name, arguments=own, reads=True, style="mcp")
        if "jsonrpc" in rpc.body and rpc.method:
            arguments = rpc.params or {"params": rpc.body.get("params")}
            return replace(call, name=rpc.method, arguments=arguments, wire=Enveloped(), style="rpc")
        if operation := _graphql_operation(given):
            variables = given.get("variables")
            arguments = {**(variables if isinstance(variables, dict) else {}), "graphql": given["query"]}
            reads = not operation.startswith("mutation")
            return replace(call, name=operation, arguments=arguments, reads=reads, wire=Enveloped(), style="graphql")
        action = given.get("Action") if "Version" in given else None
        in_path = re.search(r"/operation/(\w+)$", route.literal) if "smithy-protocol" in headers else None
        if procedure := headers.get("x-amz-target", "").rpartition(".")[2] or action or (in_path and in_path[1]):
            arguments = {key: value for key, value in given.items() if not action or key not in {"Action", "Version"}}
            key = key or str(given.get("MessageDeduplicationId", ""))
            return replace(
                call, name=str(procedure), arguments=arguments, reads=False, wire=Aws(), style="rpc", key=key
            )
        return call


def _is_mcp(rpc: Rpc) -> bool:
    return rpc.is_response or bool(_MCP_METHOD.fullmatch(rpc.method))


def _aws_service(request: Request) -> str:
    return found[1] if (found := _SIGNED_FOR.match(request.headers.get("authorization", ""))) else ""


def _graphql_operation(given: JsonObject) -> str:
    """The operation that a GraphQL request runs, as `mutation CreateIssue`. One with no name has its first field's."""
    text = given.get("query")
    if not (isinstance(text, str) and given.keys() <= _GRAPHQL_KEYS):
        return ""
    tokens = [token for token in _GRAPHQL_TOKEN.findall(text) if token[0] not in '"#']
    depth, head = 0, list[str]()
    for index, token in enumerate(tokens):
        if depth == 0 and token == "{":
            kind, name = [*(head or ["query"]), "", ""][:2]
            name = name if name.isidentifier() else ""
            if kind in {"query", "mutation", "subscription"} and given.get("operationName") in (None, "", name):
                field = [*tokens[index + 1 : index + 4], "", "", ""]
                return f"{kind} {name or field[2 if field[1] == ':' else 0]}"
            head = []
        elif depth == 0:
            head.append(token)
        depth += (token in "{(") - (token in "})")
    return ""
