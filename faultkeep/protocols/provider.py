"""Who serves a model protocol, and how that provider's SDKs are configured."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from faultkeep.core.exchange import Request

# SDKs refuse to start with no key, even for a model that needs none.
DUMMY_KEY = "no-key"


@dataclass(frozen=True, kw_only=True)
class Provider:
    """A service that hosts models. Subclass it to change how URLs are built or requests are signed.

    Attributes:
        name: The value of `provider:` in an experiment.
        title: The name in messages.
        base_urls: The variables that point its SDKs elsewhere, each with the path that follows the base URL.
        keys: The variables that hold or select its credentials. The first is a key, and may be given a dummy value.
        key_files: The files in which its SDKs look for credentials. If one exists, no dummy is given.
        url: Its public endpoint, which `init` writes as the upstream.
        url_pattern: A regular expression found in the upstream URLs that are this provider's by default.
        own_hosts: A regular expression for the hosts to which a judge may send the key in the environment.
        key_header: The header that carries a key, and the text before the key.
        key_prefix: How its keys start, if no other provider may be sent one.
        telemetry_name: Its `gen_ai.provider.name` in OpenTelemetry, if that is not `name`.
        on_request: Whether its variables are set only if a model of the experiment is this provider's.
        also_serves: A provider whose SDKs can use this one's endpoint too.
    """

    name: str
    title: str
    base_urls: Mapping[str, str] = field(hash=False)
    keys: tuple[str, ...] = ()
    key_files: tuple[str, ...] = ()
    url: str = ""
    url_pattern: str = "(?!)"
    own_hosts: str = "(?!)"
    key_header: tuple[str, str] = ("authorization", "Bearer ")
    key_prefix: str = ""
    telemetry_name: str = ""
    on_request: bool = False
    also_serves: str = ""

    @property
    def base_url_variable(self) -> str:
        """The one of `base_urls` that messages name."""
        return next(iter(self.base_urls))

    def variables(self, url: str) -> dict[str, str]:
        """The variables that send its SDKs to `url`."""
        return {name: url + path for name, path in self.base_urls.items()}

    def https_variables(self, environ: Mapping[str, str]) -> tuple[str, ...]:
        """Those of `base_urls` that must hold an `https` URL, given an agent's variables."""
        return ()

    def endpoint(self, environ: Mapping[str, str]) -> str:
        """The URL that its SDKs use by default, given an agent's variables."""
        return self.url

    def dummy_keys(self, environ: Mapping[str, str]) -> dict[str, str]:
        """The variables that let its SDKs start with no credentials, for an agent whose `environ` has no `keys`."""
        return dict.fromkeys(self.keys[:1], DUMMY_KEY)

    def owns(self, url: str) -> bool:
        """Whether `url` is on one of `own_hosts`."""
        return bool(re.fullmatch(self.own_hosts, urlsplit(url).hostname or ""))

    def join(self, base: str, path: str) -> str | None:
        """The URL of `path` at the upstream `base`, if only this provider's SDKs write such a path. Else None."""
        return None

    def authorize(self, request: Request, url: str, environ: Mapping[str, str]) -> dict[str, str]:
        """The credential headers for a request of Faultkeep's own to `url`. Raises Unavailable."""
        header, prefix = self.key_header
        return next(({header: prefix + environ[name]} for name in self.keys if environ.get(name)), {})

    def signed(self, request: Request) -> bool:
        """Whether `request` has a signature of this provider's, which another URL or body would break."""
        return False

    def sign(self, request: Request, url: str, environ: Mapping[str, str]) -> Request:
        """A `signed` request, signed again for `url` with the credentials in `environ`. Raises Unavailable."""
        return request
