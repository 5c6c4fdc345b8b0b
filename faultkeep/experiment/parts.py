"""The outside things that an experiment names: its models and tool servers."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from faultkeep.core.placeholders import fill
from faultkeep.core.settings import Command, FieldError, Settings, Text
from faultkeep.experiment.script import ScriptRule
from faultkeep.protocols import ANY, providers
from faultkeep.protocols.rest import ROUTE


def _url(value: str) -> str:
    if value.startswith("${"):
        return value
    try:
        parts = urlsplit(fill(value, lambda _: "1"))
        if parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0:
            return value
    except ValueError:
        pass
    raise ValueError("expected a URL such as http://127.0.0.1:8000.")


def _name(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][\w-]*", value, re.ASCII):
        raise ValueError(f"'{value}' cannot be a name. Use letters, digits, '_' and '-'.")
    return value


def _route(value: str) -> str:
    method, _, path = value.strip().partition(" ")
    if not ROUTE.fullmatch(route := f"{method.upper()} {path.strip()}") or "?" in path:
        raise ValueError(f"expected a method and a path, as in GET /bookings/{{id}}, but found {value!r}.")
    return route


def _variables(value: dict[str, str]) -> dict[str, str]:
    if bad := [name for name in value if not name or "=" in name]:
        raise ValueError(f"'{bad[0]}' cannot be a variable's name. Write NAME: value.")
    return value


@dataclass(frozen=True)
class OneOf:
    """Validates a name against a registry, which plugins may add to."""

    names: Callable[[], Iterable[str]]

    def __call__(self, value: str) -> str:
        if value not in self.names():
            raise ValueError(f"expected one of {', '.join(self.names())}, but found {value!r}.")
        return value


Url = Annotated[str, AfterValidator(_url)]
Name = Annotated[str, AfterValidator(_name)]
Variables = Annotated[dict[str, Text], AfterValidator(_variables)]


class Program(Settings):
    """Something that is started as a process. `cwd` is relative to the experiment's folder."""

    command: Command | None = None
    env: Variables = {}
    cwd: str = "."


class Model(Settings):
    """A provider, or rules that stand in for one. `provider` says whose base-URL variables lead here."""

    upstream: Url | None = None
    script: Annotated[tuple[ScriptRule, ...], Field(min_length=1)] | None = None
    provider: Annotated[str, AfterValidator(OneOf(lambda: [*providers(), ANY]))] | None = None
    headers: dict[str, Text] = {}

    def validation_errors(self) -> list[FieldError]:
        return self.exactly_one("upstream", "script")


class Server(Program):
    """An MCP server: a `command` on stdio, a `url` that is already up, or a `command` that serves `url`.

    A REST service is one of the last two. `tools` gives its routes names.

    A `stateful` server keeps what matters in its own memory, so a trial is restarted rather than resumed.
    """

    protocol: Literal["mcp", "rest"] = "mcp"
    tools: dict[str, Annotated[str, AfterValidator(_route)]] = {}
    url: Url | None = None
    headers: dict[str, Text] = {}
    stateful: bool = False

    def validation_errors(self) -> list[FieldError]:
        if self.command is None and self.url is None:
            return [((), "give command, url or both.")]
        if self.protocol == "rest" and self.url is None:
            return [((), "a REST service needs a url, as in http://127.0.0.1:${port}.")]
        if self.tools and self.protocol != "rest":
            return [(("tools",), "an MCP server names its own tools. For a REST service, say protocol: rest.")]
        if self.headers and self.url is None:
            return [(("headers",), "a server on stdio has no headers. Pass values in env.")]
        return []

    @property
    def per_trial(self) -> bool:
        """Whether every trial can have one of its own."""
        return self.in_a_world or (self.command is not None and (self.url is None or "${port}" in self.url))

    @property
    def in_a_world(self) -> bool:
        """Whether a world of the user's own serves it, at that world's location."""
        return self.command is None and (self.url or "").startswith(("${world}", "${worlds."))
