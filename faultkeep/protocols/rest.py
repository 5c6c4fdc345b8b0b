"""A tool that is a plain HTTP request."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from email.parser import BytesParser
from email.policy import HTTP
from hashlib import sha256
from urllib.parse import parse_qs, unquote, urlsplit

from faultkeep.core.conversation import NOTHING, ParsedReply
from faultkeep.core.data import JsonObject, as_text, parsed
from faultkeep.core.exchange import Failure, Reply, Request
from faultkeep.core.generated import ids_in
from faultkeep.protocols.model import retry_headers

ROUTE = re.compile(r"([A-Z]+|\*) (/\S*)")
READS = {"GET", "HEAD", "OPTIONS"}
# Fields of a sign-in request or its reply. A field that is merely called `key` or `token` is likelier to be data.
OAUTH = {"access_token", "api_key", "client_secret", "password", "refresh_token"}
# They vouch for the body that was replaced.
_OF_THE_BODY = {"etag", "content-md5", "digest", "content-digest", "repr-digest"}
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_URL_HEADERS = {"location", "content-location", "operation-location"}


class Rest:
    name = "rest"

    def failure(self, request: Request, failure: Failure) -> Reply:
        status = max(failure.status or 0, 0) or (504 if failure.reason == "timeout" else 500)
        # SDKs look for the message in an `error` object, as Stripe's and Google's do, or at the top, as GitHub's does.
        error = {
            "message": failure.message,
            "type": _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error"),
            "code": status,
        }
        body = {"error": error, "message": failure.message} if failure.body is None else failure.body
        reply = self.success(request, as_text(body))
        return replace(reply, status=status, headers={**reply.headers, **retry_headers(failure)})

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


class Rebase:
    """Moves the URLs that lie below the base URL `old` to below `new`."""

    def __init__(self, old: str, new: str) -> None:
        parts = urlsplit(old.rstrip("/"))
        self._origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._old, self._new = self._origin + parts.path, re.sub(r"(?<=://)[^/]*@", "", new.rstrip("/"))

    def url(self, url: str) -> str:
        """`url` may be a path from the root."""
        whole = self._origin + url if url.startswith("/") and not url.startswith("//") else url
        rest = whole.removeprefix(self._old)
        return self._new + rest if rest != whole and rest[:1] in "/?#" else url

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        moved = {name: self.url(value) if name in _URL_HEADERS else value for name, value in headers.items()}
        if "link" in moved:
            moved["link"] = re.sub(r"<([^<>]*)>", lambda target: f"<{self.url(target[1])}>", moved["link"])
        return moved

    def body(self, body: bytes, headers: Mapping[str, str]) -> bytes:
        """A JSON, XML or HTML `body` with its whole URLs moved. Any other may be a file, and stays as it is."""
        for slash in ("/", "\\/") if re.search("json|xml|html", headers.get("content-type", "")) else ():
            old, new = (url.replace("/", slash).encode() for url in (self._old, self._new))
            body = new.join(re.split(re.escape(old) + rb"(?![\w.:@~%-])", body))
        return body


@dataclass(frozen=True)
class RestRoute:
    """What a request is called. `literal` is its method and path, and `name` the user's word for it, if any."""

    name: str
    literal: str
    arguments: JsonObject

    @classmethod
    def of(
        cls, request: Request, names: Mapping[str, str], ids: Callable[[str], Collection[str]] = ids_in
    ) -> "RestRoute":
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
            if part.isdecimal() or ids(part):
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
