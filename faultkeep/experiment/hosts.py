"""The hosts whose HTTPS a trial intercepts, and the model or server that each belongs to."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from faultkeep.core.settings import FieldError
from faultkeep.experiment.parts import Model, Server


def _host(value: str) -> str:
    if not re.fullmatch(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*", value.lower()):
        raise ValueError(f"expected a host alone, as in api.openai.com, but found {value!r}.")
    return value.lower()


Host = Annotated[str, AfterValidator(_host)]


@dataclass(frozen=True)
class Owner:
    """A model or server that stands for a host. `kind` is as in the gateway's URLs."""

    kind: str
    name: str
    url: str


def owners(
    host: str, models: Mapping[str, Model], servers: Mapping[str, Server], fill: Callable[[str], str]
) -> list[Owner]:
    """The `models` and `servers` whose URL has `host` after `fill`, or else the only scripted model."""
    known = [Owner("models", name, fill(model.upstream or "")) for name, model in models.items()]
    known += [Owner("servers", name, fill(server.url or "")) for name, server in servers.items()]
    scripted = [Owner("models", name, f"https://{host}") for name, model in models.items() if model.script]
    return [one for one in known if urlsplit(one.url).hostname == host] or (scripted if len(scripted) == 1 else [])


def intercept_errors(
    hosts: Iterable[str], models: Mapping[str, Model], servers: Mapping[str, Server]
) -> list[FieldError]:
    """An error for each of `hosts` with no owner. None if a URL's host is a placeholder, which could be any."""
    urls = [*(model.upstream for model in models.values()), *(server.url for server in servers.values())]
    if any(re.match(r"(\w+://)?[^/:]*\$\{", url or "") for url in urls):
        return []
    return [
        (("intercept", index), no_owner(host))
        for index, host in enumerate(hosts)
        if not owners(host, models, servers, str)
    ]


def no_owner(host: str) -> str:
    """The error for an intercepted `host` that no model or server has."""
    return f"no model's upstream and no server's url has the host {host}. Add one, or stop intercepting it."
