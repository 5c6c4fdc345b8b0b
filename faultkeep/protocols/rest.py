"""A tool that is a plain HTTP request."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from email.parser import BytesParser
from email.policy import HTTP
from hashlib import sha256
from urllib.parse import parse_qs, unquote

from faultkeep.core.conversation import NOTHING, ParsedReply
from faultkeep.core.data import JsonObject, parsed
from faultkeep.core.exchange import Failure, Reply, Request
from faultkeep.core.generated import ids_in
from faultkeep.protocols.model import retry_headers

ROUTE = re.compile(r"([A-Z]+|\*) (/\S*)")
READS = {"GET", "HEAD", "OPTIONS"}
# They vouch for the body that was replaced.
_OF_THE_BODY = {"etag", "content-md5", "digest", "content-digest", "repr-digest"}


class Rest:
    name = "rest"

    def failure(self, request: Request, failure: Failure) -> Reply:
        status = max(failure.status or 0, 0) or (504 if failure.reason == "timeout" else 500)
        return Reply.of(status, json.dumps({"error": failure.message}).encode(), retry_headers(failure))

    def hollow(self, request: Request) -> Reply:
        return Reply.of(200, b"")

    def success(self, request: Request, text: str) -> Reply:
        kind = "application/json" if parsed(text) is not None else "text/plain; charset=utf-8"
        return Reply.of(200, text.encode(errors="replace"), {"content-type": kind})

    def with_result(self, original: Reply, body: bytes, text: str) -> Reply:
        headers = {name: value for name, value in original.headers.items() if name not in _OF_THE_BODY}
        status = 200 if original.status in {204, 205, 304} else original.status
        return replace(original, status=status, headers=headers).with_events([text.encode(errors="replace")])

    def outcome(self, status: int | None, body: bytes) -> ParsedReply:
        return NOTHING if status is None else ParsedReply(status=status, text=_text(body), error=status >= 400)


@dataclass(frozen=True)
class RestRoute:
    """What a request is called. `literal` is its method and path, and `name` the user's word for it, if any."""

    name: str
    literal: str
    arguments: JsonObject

    @classmethod
    def of(cls, request: Request, names: Mapping[str, str]) -> "RestRoute":
        """`names` maps each tool to a route such as `GET /bookings/{id}`. The arguments are path, query and body."""
        path, _, query = request.path.partition("?")
        literal = f"{request.method} {unquote(path) or '/'}"
        given = _fields(query) | _body(request)
        for name, route in names.items():
            if (values := _fit(route, request.method, path)) is not None:
                return cls(name, literal, given | values)
        # Left in, an id would make every record's URL a tool of its own.
        parts, values = unquote(path).split("/"), {}
        for index, part in enumerate(parts):
            if part.isdecimal() or ids_in(part):
                key = f"id{len(values) + 1}" if values else "id"
                values[key], parts[index] = part, f"{{{key}}}"
        return cls(f"{request.method} {'/'.join(parts) or '/'}", literal, given | values)


def _fit(route: str, method: str, path: str) -> JsonObject | None:
    wanted, _, template = route.partition(" ")
    pieces = re.split(r"\{(\w+)\}", template.rstrip("/"))
    pattern = "".join("([^/]+)" if n % 2 else re.escape(piece).replace(r"\*", ".*") for n, piece in enumerate(pieces))
    match = re.fullmatch(pattern, path.rstrip("/")) if wanted in {method, "*"} else None
    return dict(zip(pieces[1::2], map(unquote, match.groups()), strict=True)) if match else None


def _fields(encoded: str) -> JsonObject:
    found = parse_qs(encoded, keep_blank_values=True)
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _body(request: Request) -> JsonObject:
    kind, value = request.headers.get("content-type", ""), parsed(request.body)
    if isinstance(value, dict):
        return value
    if kind.startswith("application/x-www-form-urlencoded"):
        return _fields(request.body.decode(errors="replace"))
    if kind.startswith("multipart/form-data"):
        form = BytesParser(policy=HTTP).parsebytes(f"content-type: {kind}\r\n\r\n".encode() + request.body)
        parts = {str(p.get_param("name", "", "content-disposition")): p.get_payload(decode=True) for p in form.walk()}
        return {name: _text(data) for name, data in parts.items() if name and isinstance(data, bytes)}
    return {"body": _text(request.body) if value is None else value} if request.body else {}


def _text(body: bytes) -> str:
    try:
        return body.decode()
    except UnicodeDecodeError:
        return f"[{len(body)} bytes, sha256 {sha256(body).hexdigest()[:12]}]"
