"""Recognising secrets: by the name that holds one, and by their shape in any text."""

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module
from typing import NamedTuple
from urllib.parse import urlsplit

from faultkeep.core.data import Json

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_CREDENTIAL = (
    r"(?:[a-z]*(?:password|passwd|passphrase|secret|token)|(?:db|pg|smtp|ssh|admin|user)?(?:pass|pwd?)"
    r"|(?:api|app|access|auth|license|master|private|secret|signing|subscription)?key"
    r"|(?:api|access|secret|private|signing|encryption)_keys|passwords|passcode|pat|salt|pepper|mnemonic"
    r"|credentials?|creds|auth(?:orization|entication)?(?:_header)?|bearer|cookie|jwt|signature|sig)"
)
_QUALIFIER = r"(?:\d+|base|b|v|hex|pem|json|value|prod|production|staging|dev|test|live|old|new|previous|secondary)"
# AWS puts the service's name last.
_ENDS_IN_CREDENTIAL = re.compile(rf"(?:^|_){_CREDENTIAL}(?:_{_QUALIFIER})*$|^aws_bearer_token_")
_HAS_CREDENTIAL = re.compile(rf"(?:^|_){_CREDENTIAL}(?:_|$)")
_NO_CREDENTIAL = re.compile(r"idempoten|^pwd$|(?:^|_)(?:public|publishable|sort|partition|foreign|cache|routing)_key")
_RANDOM = re.compile(r"(?=.*\d[A-Za-z]+\d|.*[a-z][A-Z]+[a-z]+[A-Z].*\d)[A-Za-z0-9][\w+/=-]{15,}", re.ASCII)
_URL = re.compile(r"""\b[a-z][\w+.-]{0,30}://[^\s"']+""", re.IGNORECASE)
# As libpq, ODBC and Azure write them; and as Go's MySQL driver does.
_DSN_FIELD = re.compile(r"""(?:^|[;\s])(\w+) ?= ?(?:'([^']*)'|"([^"]*)"|\{([^{}]*)\}|([^;\s]+))""")
_DSN_LOGIN = re.compile(r"[\w.-]+:(.+)@(?:tcp|unix)\(")

# The plugins of detect-secrets whose patterns match a whole key. Its other rules also match ids and addresses.
_PLUGINS = (
    *("aws", "azure_storage_key", "discord", "github_token", "gitlab_token", "jwt", "mailchimp", "openai"),
    *("pypi_token", "sendgrid", "slack", "square_oauth", "stripe", "telegram_token"),
)
# What it lacks: above all, the keys of model providers.
_MORE_SHAPES = {
    "api_key": r"sk-(?:(?:proj|ant|or|svcacct|admin|lf)-[\w-]{20}|[A-Za-z0-9]{20})"
    r"|(?:gsk_|hf_|r8_|xai-|pplx-|tvly-|lsv2_[a-z]{2}_)[A-Za-z0-9]{28}",
    "github_token": r"github_pat_\w{40}",
    "google": r"AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w.-]{30,}[\w-]",
    "npm": r"npm_[A-Za-z0-9]{36}",
    "stripe": r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16}",
    "discord": r"https://discord(?:app)?\.com/api/webhooks/\d+/[\w-]{20}",
}
# A key may follow an escape, as in `\n` or `%20`.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
# Shapes are sought only in runs of a key's characters, which `translate` finds many times faster than a pattern.
_KEY_CHARACTERS = bytes(ord("x" if re.match(r"[\w.:=+/-]", chr(code), re.ASCII) else " ") for code in range(256))
_SHORTEST_RUN, _RUN = b"x" * 20, re.compile(b"x+")
# A longer run is an image or a file. The bound keeps the time linear, whatever the library's patterns are.
_LONGEST_KEY = 8192
_PEM = re.compile(r"-----BEGIN[\w %+]{1,20}PRIVATE(?: |%20|\+)KEY[A-Z ]{0,8}-----")
_PEM_BODY = re.compile(rf"(?:[\w+/=\\%\s:,]|-(?!-)){{0,{_LONGEST_KEY}}}", re.ASCII)
_PEM_LINE = re.compile(r"\\[nrt]|%0[AD]|((?:[A-Za-z0-9+/=]|%2[BF]|%3D){12,})")
_PASSWORD_IN_URL = re.compile(r"""://[\w.%+-]{0,100}:([^\s/?#"'\\<>{}*]{6,200})@""")
_BEARER = re.compile(r"Bearer ([\w.~+/=-]{20,})", re.ASCII)
_ASSIGNMENT = re.compile(r"""=(?<=[A-Z0-9]=)(?:\\*["'])?([^\s"'\\$<>{}()&,;]{9,200})(?=[\s"'\\&,;]|$)""")
_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*$")
_PLACEHOLDER = re.compile(r"EXAMPLE|(.)\1{9}|^password$|^\d+:[0-9a-f]{8}-[0-9a-f]{4}-")

# In data, `key`, `signature` and the like are seldom secrets, so a field needs a plainer name than a variable does.
_SECRET_FIELD = re.compile(
    r"(?:^|_)(?:[a-z]*(?:password|passwd|passphrase|passcode|secret|token)|credentials|authorization|cookie|mnemonic"
    r"|(?:api|app|access|auth|encryption|license|master|private|secret|signing|subscription)_?key|[a-z]+_(?:pwd|pat))"
    rf"(?:_(?:{_QUALIFIER}|hash|digest|confirmation|string))*$"
)
_NO_SECRET_FIELD = re.compile(r"idempoten|(?:page|paging|pagination|next|continuation|cursor|sync|request)_?token")
_FIELD = re.compile(
    r"""(?<![\w-])([A-Za-z][\w-]{2,60})["']?[ \t]{0,20}([:=])[ \t]{0,20}"""
    r"""(?=(?:"((?:[^"\\\n]|\\.){1,4096})"|'([^'\n]{1,4096})'|([^"\\\r\n]{1,1024})))"""
)
_WORD_VALUE = re.compile(r"(?:(?:Bearer|Basic|Token) )?([^\s,;'()\[\]{}<>]+)(?=[\s,;')\]}]|$)")
_ESCAPES = re.compile(r'(?:\\(?:["\\/nrt]|u[0-9a-fA-F]{4}))+')
_DEEPEST_ESCAPE = 3
# What stands for a secret in code and in schemas.
_NO_VALUE = re.compile(
    r"(?i:string|required|optional|missing|invalid|expired|undefined|redacted|hidden|password|secret|unused)"
    r"|[A-Z]+(?:_[A-Z]+)+|\$\{.*\}|\{\{.*\}\}|<.*>|[\W_]+|[,:\]}].*"
)
# The names of the masks that hide no secret, but a trial's own paths and ports.
TRIAL_MASKS = re.compile(r"(scratch|project|gateway|worlds?)(\..+)?")


class Shape(NamedTuple):
    """Where a secret stands in a text. `name` is `found.KIND` for a key, and `likely.KIND` for what may be one."""

    start: int
    end: int
    name: str


def is_credential(name: str) -> bool:
    """Whether a variable, header or parameter of this name is likely to hold a secret."""
    words = _words(name)
    return bool(_ENDS_IN_CREDENTIAL.search(words)) and not _NO_CREDENTIAL.search(words)


def secrets_in_url(text: str) -> list[str]:
    """The password and the credential parameters of a URL, as they are spelt in it."""
    if "://" not in text:
        return []
    try:
        parts = urlsplit(text.removeprefix("jdbc:"))
    except ValueError:
        return []
    pairs = [pair.partition("=") for pair in parts.query.split("&")]
    # Over HTTP a user name on its own is a token. For a database it is just a name.
    token = parts.username if parts.scheme.startswith("http") else ""
    found = [parts.password or token or "", *(value for name, _, value in pairs if is_credential(name))]
    return [secret for secret in found if secret]


def secrets_in_value(name: str, value: str) -> list[str]:
    """The secrets within a setting: in its URLs or its DSN, or all of it if it is a key by its look and its name."""
    words = _words(name)
    if _HAS_CREDENTIAL.search(words) and not _NO_CREDENTIAL.search(words) and _RANDOM.fullmatch(value):
        return [value]
    urls = _URL.findall(value)
    found = [secret for url in urls for secret in secrets_in_url(url)]
    if "hook" in words:
        found += [part for url in urls for part in re.split("[/?&=]", url)[3:] if re.fullmatch(r"[\w-]{16,}", part)]
    if re.search("dsn|conn|database|(^|_)db(_|$)|url|uri", words):
        found += ["".join(quoted) for field, *quoted in _DSN_FIELD.findall(value) if is_credential(f"a_{field}")]
        found += _DSN_LOGIN.findall(value)
    return [secret for secret in found if secret]


def secrets_in_fields(data: Json, name: str = "") -> Iterator[str]:
    """The texts under names such as `password`: in objects, and in JSON, YAML or `name: value` lines within texts."""
    if isinstance(data, dict):
        for key, item in data.items():
            # A world's foreign keys give a table's name under that of a column.
            if key != "references":
                yield from secrets_in_fields(item, key)
    elif isinstance(data, list):
        for item in data:
            yield from secrets_in_fields(item, name)
    elif isinstance(data, str):
        for field, value in ((name, data), *_fields_in(data)):
            # A bare `token` is as often a piece of a model's text.
            short = field.lower() == "token" and len(value) < 16
            if _is_secret_field(field) and not (short or _NO_VALUE.fullmatch(value) or "${masked:" in value):
                yield re.sub(r"^(?:Bearer|Basic|Token) ", "", value)


@lru_cache(maxsize=4096)
def _is_secret_field(name: str) -> bool:
    return bool(_SECRET_FIELD.search(words := _words(name))) and not _NO_SECRET_FIELD.search(words)


def _fields_in(text: str) -> Iterator[tuple[str, str]]:
    for _ in range(_DEEPEST_ESCAPE + 1):
        # The pattern is slow, and prose has few lines with a sign.
        for match in _FIELD.finditer("\n".join(line for line in text.split("\n") if ":" in line or "=" in line)):
            name, sign, double, single, rest = match.groups()
            if not _is_secret_field(name):
                continue
            if double or single:
                # Not every program escapes as Python does, so the spelling counts too.
                yield from ((name, value) for value in (_unescaped(double or single), double or single))
            elif sign == ":" and re.search("passphrase|mnemonic", name.lower()):
                yield name, rest.strip()
            elif word := _WORD_VALUE.match(rest):
                # In code and in prose, a name is followed by other names.
                ends_line = sign == ":" and "." not in word[1] and not rest[word.end() :].strip()
                if ends_line or not re.fullmatch(r"[A-Za-z_.:]+", word[1]):
                    yield name, word[1]
        if "\\" not in text or text == (text := _unescaped(text)):
            return


def _unescaped(text: str) -> str:
    return _ESCAPES.sub(lambda match: str(json.loads(f'"{match[0]}"')), text)


def shapes_in(text: str) -> list[Shape]:
    """The secrets that show by their shape or their place, in order. None overlaps another."""
    found: list[Shape] = []
    for shape in sorted(_candidates(text), key=lambda shape: (shape.start, -shape.end)):
        if (not found or shape.start >= found[-1].end) and not _PLACEHOLDER.search(text[shape.start : shape.end]):
            found.append(shape)
    return found


def _candidates(text: str) -> Iterator[Shape]:
    if len(text) < 12:
        return
    runs, done = text.encode("ascii", "replace").translate(_KEY_CHARACTERS), 0
    while (start := runs.find(_SHORTEST_RUN, done)) >= 0 and (run := _RUN.match(runs, start)):
        done = run.end()
        if run.end() - run.start() <= _LONGEST_KEY:
            for match in _shapes().finditer(text, *run.span()):
                kind = str(match.lastgroup).rpartition("_")[0]
                # A signed token is as often a cursor or a link as a credential.
                yield Shape(*match.span(), f"{'likely' if kind == 'jwt' else 'found'}.{kind}")
    for head in _PEM.finditer(text):
        # Line by line, so that the marks are the same however the line breaks are escaped.
        end = text.find("-----", head.end(), head.end() + _LONGEST_KEY)
        if not text.startswith("-----END", end) and (body := _PEM_BODY.match(text, head.end())):
            end = body.end()
        lines = _PEM_LINE.finditer(text, head.end(), end)
        yield from (Shape(*line.span(), "found.private_key") for line in lines if line[1])
    yield from (Shape(*match.span(1), "likely.password") for match in _PASSWORD_IN_URL.finditer(text))
    yield from (Shape(*m.span(1), "likely.token") for m in _BEARER.finditer(text) if re.search(r"\d", m[1]))
    for match in _ASSIGNMENT.finditer(text):
        name = _VARIABLE.search(text, max(match.start() - 60, 0), match.start())
        if name and is_credential(name[0]) and re.search(r"\d", match[1]) and not match[1].startswith(("/", ".", "~")):
            yield Shape(*match.span(1), f"likely.{name[0]}")


@cache
def _shapes() -> re.Pattern[str]:
    """Only the library's patterns are used: its scanners can ask a provider whether a key is valid."""
    rules = list(_MORE_SHAPES.items())
    for kind in _PLUGINS:
        for detector in vars(import_module(f"detect_secrets.plugins.{kind}")).values():
            if isinstance(detector, type) and isinstance(patterns := getattr(detector, "denylist", None), list | tuple):
                rules += [(kind, f"(?{'i' * bool(one.flags & re.I)}:{one.pattern})") for one in patterns]
    either = "|".join(f"(?P<{kind}_{index}>{pattern})" for index, (kind, pattern) in enumerate(rules))
    return re.compile(rf"{_START}(?:{either})[\w-]*", re.ASCII)


def _words(name: str) -> str:
    return "_".join(_WORDS.findall(name)).lower()
