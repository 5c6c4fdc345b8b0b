"""The `hosts` key, and the model or server that a host belongs to."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from faultkeep.core.data import Json
from faultkeep.core.settings import FieldError, Settings, Text, Texts
from faultkeep.experiment.parts import Model, Program, Server, Url
from faultkeep.experiment.worlds import Success

WEB = frozenset({80, 443})
_NAME = r"[a-z0-9_*-]{1,63}(\.[a-z0-9_*-]{1,63})*"
_LOOPBACK = {"localhost", "::1", "127.0.0.1"}


def _name(value: str) -> str:
    if not re.fullmatch(_NAME, value.lower()) or "*" in value:
        raise ValueError(f"expected a host alone, as in api.openai.com, but found {value!r}.")
    return value.lower()


def _key(value: str) -> str:
    found = re.fullmatch(rf"(?:{_NAME}|\[[0-9a-f:]+\])(?::(?P<port>\d+))?", value.lower())
    if not found or not 0 < int(found["port"] or 1) < 2**16:
        raise ValueError(f'expected a host, as in api.stripe.com or "127.0.0.1:6379", but found {value!r}.')
    return value.lower()


HostName = Annotated[str, AfterValidator(_name)]
HostKey = Annotated[str, AfterValidator(_key)]


class GivenReply(Settings):
    """The reply `to` a request that the record lacks, by its name or a glob; only `after` such a write, if given."""

    to: Text
    after: Text | None = None
    status: int = Field(200, ge=200, le=599)
    headers: dict[str, Text] = {}
    body: Json = ""


class Host(Program):
    """A stand-in's `command`, or a `mode`. `url` is where the host really is, or where the stand-in listens.

    `reads` names the requests that write nothing, whatever their method. `succeeds` is as in a declared effect.
    """

    mode: Literal["record", "live", "block"] | None = None
    url: Url | None = None
    reads: Texts | None = None
    succeeds: Success | None = None
    replies: tuple[GivenReply, ...] = ()

    def validation_errors(self) -> list[FieldError]:
        if self.command and self.mode:
            return [(("mode",), "a stand-in has no mode. Give command or mode, not both.")]
        if not (self.command or self.mode):
            return [((), "give a stand-in's command, or a mode: record, live or block.")]
        if self.command and "${port}" not in str([self.command, self.env]):
            return [(("command",), "each trial has its own stand-in. Tell it its port with ${port}.")]
        if self.command and "${port}" not in (self.url or "${port}"):
            return [(("url",), "a stand-in's url needs its port, as in http://127.0.0.1:${port}/api.")]
        used = {"env": self.command, "cwd": self.command, "replies": self.mode in {"record", "live"}}
        unused = [key for key in self.model_fields_set - {"mode"} if not used.get(key, self.mode != "block")]
        what = f"mode: {self.mode}" if self.mode else "a stand-in"
        return [((key,), f"{what} does not use {key}. Remove it.") for key in sorted(unused)]


def address_label(address: str) -> str:
    """A `host:port` as it is written under `hosts`: without a port of the web's."""
    host, _, port = address.rpartition(":")
    host = f"[{host}]" if ":" in host and "[" not in host else host
    return host.rstrip(".") + ("" if int(port) in WEB else f":{port}")


def ports_of(host: str, keys: Iterable[str]) -> set[int]:
    """The ports of `host` that `keys` cover. A key with no port covers the web's."""
    ports, host = set[int](), host.strip("[]").rstrip(".")
    for key in keys:
        name, _, port = key.rpartition(":") if re.search(r":\d+$", key) else (key, "", "")
        if fnmatchcase(host, name := name.strip("[]")) or {host, name} <= _LOOPBACK:
            ports |= {int(port)} if port else WEB
    return ports


def names_loopback(text: str) -> bool:
    """Whether `text`, such as a key or a URL, names this machine."""
    return any(name in text for name in _LOOPBACK)


def key_for(address: str, keys: Iterable[str]) -> str | None:
    """The most exact of `keys` that covers a `host:port`."""
    host, _, port = address.rpartition(":")
    fitting = (key for key in keys if int(port) in ports_of(host, [key]))
    return max(fitting, key=lambda key: ("*" not in key, len(key)), default=None)


@dataclass(frozen=True)
class Owner:
    """A model or server that stands for a host. `kind` is as in the gateway's URLs."""

    kind: str
    name: str
    url: str


def owners(
    models: Mapping[str, Model], servers: Mapping[str, Server], fill: Callable[[str], str], intercept: Iterable[str]
) -> list[Owner]:
    """The `models` and `servers` with a URL. The only scripted model has the hosts to `intercept` that none has."""
    known = [Owner("models", name, fill(model.upstream)) for name, model in models.items() if model.upstream]
    known += [Owner("servers", name, fill(server.url)) for name, server in servers.items() if server.url]
    scripted, owned = [name for name, model in models.items() if model.script], {_host_of(one) for one in known}
    others = [host for host in intercept if host not in owned and len(scripted) == 1]
    return [*known, *(Owner("models", scripted[0], f"https://{host}") for host in others)]


def host_errors(
    hosts: Iterable[str], intercept: Iterable[str], models: Mapping[str, Model], servers: Mapping[str, Server]
) -> list[FieldError]:
    """The `hosts` that have a server's name, and the hosts to `intercept` that have no owner."""
    found: list[FieldError] = [
        (("hosts", key), "a server has this name. Rename it.") for key in hosts if key in servers
    ]
    urls = [*(model.upstream for model in models.values()), *(server.url for server in servers.values())]
    # A placeholder could be any host.
    if any(re.match(r"(\w+://)?[^/:]*\$\{", url or "") for url in urls):
        return found
    owned = {_host_of(one) for one in owners(models, servers, str, intercept)}
    return found + [(("intercept", index), no_owner(host)) for index, host in enumerate(intercept) if host not in owned]


def no_owner(host: str) -> str:
    """The error for an intercepted `host` that no model or server has."""
    return f"no model's upstream and no server's url has the host {host}. Add one, or stop intercepting it."


def _host_of(owner: Owner) -> str | None:
    return urlsplit(owner.url).hostname
