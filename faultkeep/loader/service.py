"""Guessing how a web service takes a task. Discovery tries each guess, and keeps the one that reaches the model."""

import re
from collections.abc import Iterator

from faultkeep.core.data import Json, JsonObject, at_path, parsed

_FIELDS = ("message", "prompt", "task", "input", "query", "question", "text", "content", "messages")
_SESSION = re.compile(r"session|thread|conversation|(^|_)id$|Id$")
_LIKELY_PATH = re.compile(r"chat|agent|ask|run|invoke|message|task|query|prompt")
_ROUTE = re.compile(r"""(?:\.(?:post|route|add_post)\(|\b(?:path|pathname|url)\s*[=!]==?)\s*["'](/[\w./-]*)["']""")
_BODY = r"""(?i:body|json|data|payload)(?:\([^\n]*?\))?\)?(?:\??\.get\(|\[|\??\.)["']?{0}\b|\b{0}\b[\w, ]*}} *="""
_MOST_GUESSES = 5


def requests_for(openapi: Json, source: str) -> list[tuple[str, JsonObject]]:
    """The paths and bodies that may put a task to a service, likeliest first: by its `openapi`, else its `source`."""
    found = list(_documented(openapi)) if isinstance(openapi, dict) else []
    if not found:
        read = [name for name in _FIELDS if re.search(_BODY.format(name), source)] or _FIELDS[:1]
        body = {name: "${messages}" if name == "messages" else "${task}" for name in read}
        found = [(path, body) for path in dict.fromkeys(_ROUTE.findall(source) or ["/"])]
    return sorted(found, key=lambda request: not _LIKELY_PATH.search(request[0].partition("?")[0]))[:_MOST_GUESSES]


def answer_path(reply: str, said: str) -> str:
    """Where a JSON `reply` holds what the model `said` last. Empty if it does not."""

    def paths(value: Json, path: tuple[str, ...]) -> Iterator[str]:
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value[-1:], -(len(value) > 1)):
                yield from paths(item, (*path, str(key)))
        elif isinstance(value, str) and value.strip() == said.strip():
            yield ".".join(path)

    return min(paths(parsed(reply), ()), key=len, default="")


def _documented(openapi: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    def at(value: Json, *keys: str) -> JsonObject:
        """The object at `keys`, after any reference. Empty if there is none."""
        try:
            found = at_path(value, keys)
            found = at_path(openapi, found["$ref"].split("/")[1:]) if "$ref" in found else found
        except (LookupError, TypeError, AttributeError):
            return {}
        return found if isinstance(found, dict) else {}

    for path in at(openapi, "paths"):
        if "{" in path or not (operation := at(openapi, "paths", path, "post")):
            continue
        schema = at(operation, "requestBody", "content", "application/json", "schema")
        fields, required = at(schema, "properties"), schema.get("required", ())
        body = {name: "${session}" for name in fields if name in required and _SESSION.search(name)}
        texts = [name for name in fields if name in required and name not in body]
        query = [one["name"] for one in operation.get("parameters", ()) if one.get("in") == "query"]
        if name := next(iter([*(name for name in _FIELDS if name in fields), *texts]), None):
            yield path, {name: "${messages}" if at(fields, name).get("type") == "array" else "${task}", **body}
        elif query:
            yield f"{path}?{query[0]}=${{task}}", {}
