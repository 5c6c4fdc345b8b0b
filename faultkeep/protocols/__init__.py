"""Each protocol, to and from one neutral conversation; and the registry of model protocols.

A model protocol is a subclass of `ModelProtocol`. It is found in a module of this package, in the entry-point group
`faultkeep.protocols`, or through `faultkeep.register`.
"""

import importlib
import inspect
import pkgutil
import re
from functools import cache
from importlib.metadata import entry_points

from faultkeep.core.errors import BadInput
from faultkeep.core.exchange import Request
from faultkeep.protocols import sse
from faultkeep.protocols.chat import OPENAI, Chat
from faultkeep.protocols.framing import Framing
from faultkeep.protocols.messages import Messages
from faultkeep.protocols.model import ModelProtocol
from faultkeep.protocols.provider import Provider
from faultkeep.protocols.responses import Responses

# Most hosts imitate this provider, so it stands for any that is not recognised.
DEFAULT_PROVIDER = OPENAI
# The `provider:` of a model that takes every provider's calls.
ANY = "any"
# The names of the protocols that carry tool calls, which share `Step.wire` with those of models.
_RESERVED = {"conversation", "function", "mcp", "rest"}


@cache
def protocols() -> dict[str, type[ModelProtocol]]:
    """Every model protocol by name, the commonest first. Raises BadInput if an installed one cannot be used."""
    found: dict[str, type[ModelProtocol]] = {one.name: one for one in (Chat, Responses, Messages)}
    for module in pkgutil.iter_modules(__path__):
        for value in vars(importlib.import_module(f"{__name__}.{module.name}")).values():
            if inspect.isclass(value) and issubclass(value, ModelProtocol) and not inspect.isabstract(value):
                _add(found, value)
    for point in entry_points(group="faultkeep.protocols"):
        try:
            _add(found, point.load())
        except Exception as error:
            raise BadInput(f"cannot load the protocol '{point.name}': {type(error).__name__}: {error}") from error
    return found


def register_protocol(protocol: type[ModelProtocol]) -> None:
    """Make `protocol` known to this process. Raises ValueError if it is incomplete, or its name is taken."""
    _add(protocols(), protocol)
    providers.cache_clear()


def _add(known: dict[str, type[ModelProtocol]], protocol: type[ModelProtocol]) -> None:
    if not (inspect.isclass(protocol) and issubclass(protocol, ModelProtocol)):
        raise ValueError(f"{protocol!r} is not a subclass of faultkeep.ModelProtocol.")
    unset = [name for name in ("name", "paths", "providers") if not getattr(protocol, name, None)]
    if lacking := [*unset, *sorted(protocol.__abstractmethods__)]:
        raise ValueError(f"{protocol.__name__} needs '{lacking[0]}'.")
    if protocol.name in _RESERVED or known.setdefault(protocol.name, protocol) is not protocol:
        raise ValueError(f"there is already a protocol '{protocol.name}'.")


@cache
def providers() -> dict[str, Provider]:
    """The providers of every model protocol, by name."""
    return {provider.name: provider for protocol in protocols().values() for provider in protocol.providers}


def protocol_for(request: Request) -> ModelProtocol | None:
    """The protocol in which `request` asks a model for a turn, or None if it does not."""
    # The latest registered comes first, so a plugin can take over a path.
    return next((one(request.path) for one in reversed(protocols().values()) if one.accepts(request)), None)


def passthrough_protocol(request: Request) -> ModelProtocol | None:
    """The protocol that knows `request` to hold no turn, as with embeddings or a token count. Else None."""
    path = request.path.partition("?")[0]
    return next((one(path) for one in protocols().values() if re.search(one.passthrough_paths, path)), None)


def error_protocol(request: Request) -> ModelProtocol:
    """The protocol whose errors the sender of `request` is likeliest to understand."""
    return protocol_for(request) or passthrough_protocol(request) or Chat()


def stream_framing(request: Request, content_type: str) -> Framing | None:
    """The framing of a reply to `request` that has this `content_type`, or None if it is no stream."""
    if content_type.startswith(sse.CONTENT_TYPE):
        return sse.FRAMING
    protocol = protocol_for(request)
    return protocol.framing if protocol and content_type.startswith(protocol.framing.content_type) else None


def provider_at(url: str) -> Provider:
    """The provider that an upstream `url` belongs to, going by the URL alone."""
    base = url.partition("?")[0]
    fitting = (one for one in reversed(providers().values()) if re.search(one.url_pattern, base, re.IGNORECASE))
    return next(fitting, DEFAULT_PROVIDER)


def foreign_key(request: Request, provider: str) -> Provider | None:
    """The provider whose key `request` would give away to `provider`, if any."""
    sent = " ".join(request.headers.get(name, "") for name in ("x-api-key", "authorization"))
    owners = (one for one in providers().values() if one.key_prefix and one.key_prefix in sent)
    return next((one for one in owners if provider not in {one.name, ANY}), None)


def telemetry_name(provider: str) -> str:
    """The `gen_ai.provider.name` of the provider with this name."""
    known = providers().get(provider, DEFAULT_PROVIDER)
    return known.telemetry_name or known.name


def upstream_url(upstream: str, path: str) -> str:
    """Where an agent's `path` leads at `upstream`. An upstream that names its own API version replaces the agent's."""
    base, _, own_query = upstream.partition("?")
    base = base.rstrip("/")
    path, _, query = path.partition("?")
    url = next(filter(None, (one.join(base, path) for one in reversed(providers().values()))), base + path)
    query = "&".join(filter(None, [own_query, query]))
    return url + (f"?{query}" if query else "")
