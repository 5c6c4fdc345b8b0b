"""Masking secrets, and an epoch's own paths and ports, in all that is stored."""

import json
import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from hashlib import sha256
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from faultkeep.core.generated import without_ids_and_times
from faultkeep.core.secret_rules import (
    TRIAL_MASKS,
    is_credential,
    secrets_in_fields,
    secrets_in_url,
    secrets_in_value,
    shapes_in,
)

T = TypeVar("T")

_MARK = re.compile(r"\$\{masked:([^{}:]+)(?::\w+)?\}")
_SHAPE_MARK = re.compile(r"\$\{masked:((?:found|likely)\.\w+)\.(\w+)\}")
_FIELD_MARK = re.compile(r"\$\{masked:field\.(\w+)(?::\w+)?\}")
# Where a value may begin: not within a word, a mark or an escape.
_VALUE_START = re.compile(rf"{_MARK.pattern}|\\[nrt]|%[0-9A-F]{{2}}|[^\W_]+|\S")
_WORDS = (re.compile(r"""\\[nrt]|([^\s"'\\,;()\[\]{}<>|]+)"""), re.compile(r"\\[nrt]|([\w-]+)"))
_SCHEME = re.compile(r"(?:Bearer|Basic|Token) +", re.IGNORECASE)
# Fields that hold Faultkeep's own words, which a secret may happen to equal.
_UNMASKED_FIELDS = {"actor", "boundary", "digest", "ending", "kind", "layer", "op", "probe", "role", "server"}
_UNMASKED_FIELDS |= {"name", "resource", "severity", "stop", "verdict", "wire", "world"}
# Masking a shorter value would mangle ordinary words.
SHORTEST_SECRET = 6
# A proxy may see a new token in every request.
_MOST_SHAPES = 20_000
_SCALARS = {str, int, float, bool, type(None)}


class Masks:
    """Swaps secrets for marks, and back.

    A known value becomes `${masked:env.TOKEN}` wherever it stands. One that shows by its shape becomes
    `${masked:found.stripe.DIGEST}`, the same in every process, and is revealed only by masks that have seen it.
    """

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._seen: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None

    @property
    def known(self) -> dict[str, str]:
        """Each masked value, by its name."""
        names = {mark.removeprefix("${masked:")[:-1]: value for mark, value in self._values.items()}
        return {name: value for name, value in names.items() if ":" not in name}

    def add(self, name: str, value: str) -> None:
        if len(value) < SHORTEST_SECRET or value in self._marks or _MARK.fullmatch(value):
            return
        name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
        if f"${{masked:{name}}}" in self._values:
            name += "." + sha256(value.encode(errors="replace")).hexdigest()[:4]
        # A resume replaces a trial's paths by others, which cannot be done within Base64.
        for suffix, spelling in (*_spellings(value), *(() if TRIAL_MASKS.fullmatch(name) else _in_base64(value))):
            mark = self._marks.setdefault(spelling, f"${{masked:{name}{suffix}}}")
            self._values.setdefault(mark, spelling)
        if " " in value:
            # Release 0.1.0 stored all but the last word.
            self._marks[f"{value.rpartition(' ')[0]} ${{masked:{name}}}"] = f"${{masked:{name}}}"
        self._pattern = None

    def add_credentials(self, prefix: str, values: Mapping[str, str]) -> None:
        """Mask those of some variables or headers that look like secrets, and the secrets within the others."""
        for name, value in values.items():
            secret = _SCHEME.sub("", value, 1) if _SCHEME.match(value) else value.strip()
            if name.lower().endswith(("authorization", "cookie")):
                secret = secret.rpartition(" ")[2]
            # A short word is a dummy, such as `unused`.
            is_password = re.search("pass|pw", name.lower()) and not secret.isalpha() and not secret.isdigit()
            if is_credential(name) and (is_password or len(secret) >= SHORTEST_SECRET + 3):
                self.add(f"{prefix}.{name}", secret)
            self._add_parts(f"{prefix}.{name}", secrets_in_value(name, value))

    def add_url(self, name: str, url: str) -> None:
        self._add_parts(name, secrets_in_url(url))

    def _add_parts(self, name: str, secrets: list[str]) -> None:
        for secret in secrets:
            self.add(name, unquote(secret))
            self.add(name, secret)

    def learn(self, value: object) -> None:
        """Remember the texts in `value`, so that `reveal` can restore those that another process masked by shape."""

        def note(text: str) -> str:
            for secret in (text, *(text[start:end] for start, end, _ in shapes_in(text))):
                self._remember(secret)
            return text

        _mapped(value, note)

    def hide(self, value: T) -> T:
        """`value` fit to be stored: masked, and with no text that UTF-8 cannot hold."""

        def change(text: str) -> str:
            parts, done = [], 0
            for start, end, mark in self._places(text):
                parts += [text[done:start], mark]
                done = end
            text = "".join([*parts, text[done:]])
            return text if text.isascii() else text.encode(errors="replace").decode()

        return _mapped(value, change, joins=True)  # type: ignore[no-any-return]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where `hide` would put marks."""
        return [(start, end) for start, end, mark in self._places(text) if mark != text[start:end]]

    def _places(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Each known value and each mark, and the shapes in the text between them."""
        # A plain search is many times faster than the pattern, and most text holds no secret.
        pattern = self._compiled() if any(spelling in text for spelling in self._marks) else _MARK
        known = [(*match.span(), self._marks.get(match[0], match[0])) for match in pattern.finditer(text)]
        if encoded := [place for place in known if ":base64" in place[2]]:
            # A token, such as a JWT, may have a known value inside. It is masked whole.
            shapes = shapes_in(text)
            inside = {one for one in encoded if any(shape.start <= one[0] < shape.end for shape in shapes)}
            known = [place for place in known if place not in inside]
        done = 0
        for start, end, mark in (*known, (len(text), len(text), "")):
            for first, last, name in shapes_in(between := text[done:start]):
                yield done + first, done + last, f"${{masked:{name}.{self._remember(between[first:last])}}}"
            if mark:
                yield start, end, mark
            done = end

    def _remember(self, secret: str) -> str:
        # A long digest counts as a generated id, as its token would. Of a password, it would let one test guesses.
        digest = sha256(secret.encode(errors="replace")).hexdigest()[: 20 if len(secret) >= 20 else 6]
        if len(self._seen) >= _MOST_SHAPES:
            self._seen = {}
        self._seen[digest] = secret
        return digest

    def _compiled(self) -> re.Pattern[str]:
        if self._pattern is None:
            spellings = sorted(self._marks, key=len, reverse=True)
            self._pattern = re.compile("|".join([*map(re.escape, spellings), _MARK.pattern]))
        return self._pattern

    def reveal(self, value: T) -> T:
        def change(text: str) -> str:
            text = _SHAPE_MARK.sub(lambda match: self._seen.get(match[2], match[0]), text)
            return _MARK.sub(lambda match: self._values.get(match[0], match[0]), text)

        return _mapped(value, change, joins=True)  # type: ignore[no-any-return]

    def unseen(self, value: object) -> list[str]:
        """The names of the shapes that are masked in `value`, and that these masks cannot reveal."""
        return [name for name in marks_in(self.reveal(value)) if name.startswith(("found.", "likely."))]


class FieldMasks:
    """Swaps the values of fields such as `password` for `${masked:field.TAG}`, in what is shown or exported.

    A value is masked wherever it stands as a whole word, under any name, so equal values stay equal. Stored runs keep
    these values: a resume has to write them again, and a check must not depend on the name of a column.

    A replay meets most of them again in its own world, and knows them by their tags. For any other, the tag is a dummy.
    """

    def __init__(self, record: object = None) -> None:
        self.tags = {name.removeprefix("field.") for name in marks_in(record) if name.startswith("field.")}
        self._marks: dict[str, str] = {}
        self._values: dict[str, str] = {}
        # The lengths of the spellings, by their first characters. A table may hold thousands of passwords.
        self._lengths: dict[str, set[int]] = {}

    def learn(self, value: object, but: str = "") -> None:
        """Note the secrets in `value`, by their fields or by the record's tags. Leave out those in the text `but`."""
        words: set[str] = set()

        def note(text: str) -> str:
            words.update([text], *(pattern.findall(text) for pattern in _WORDS))
            return text

        if self.tags:
            _mapped(value, note)
        named = secrets_in_fields(to_jsonable_python(value, fallback=str))
        for secret in (*named, *(word for word in words if _tag(word) in self.tags)):
            if len(secret) < SHORTEST_SECRET or secret in self._marks or secret in self.tags or holds(but, secret):
                continue
            for suffix, spelling in _spellings(secret):
                mark = self._marks.setdefault(spelling, f"${{masked:field.{_tag(secret)}{suffix}}}")
                self._values.setdefault(mark, spelling)
                self._lengths.setdefault(spelling[:SHORTEST_SECRET], set()).add(len(spelling))

    def hide(self, value: T) -> T:
        def change(text: str) -> str:
            parts, done = [], 0
            for start in (match.start() for match in _VALUE_START.finditer(text)):
                lengths = self._lengths.get(text[start : start + SHORTEST_SECRET], ()) if start >= done else ()
                for end in sorted((start + length for length in lengths if start + length <= len(text)), reverse=True):
                    if (mark := self._marks.get(text[start:end])) and not text[end : end + 1].isalnum():
                        parts += [text[done:start], mark]
                        done = end
                        break
            return "".join([*parts, text[done:]])

        return _mapped(value, change) if self._marks else value

    def reveal(self, value: T) -> T:
        """`value` with each mark replaced by its secret, or else by its dummy."""

        def change(text: str) -> str:
            return _FIELD_MARK.sub(lambda match: self._values.get(match[0], match[1]), text)

        return _mapped(value, change) if self.tags else value

    def lacks(self, value: object) -> bool:
        """Whether `reveal` would put a dummy in `value`."""
        return any(f"${{masked:field.{tag}}}" not in self._values for tag in FieldMasks(value).tags)


def _tag(secret: str) -> str:
    """A digest of `secret`, short if the secret is. It counts as a generated id if the secret does."""
    digest = sha256(secret.encode(errors="replace")).hexdigest()[: 20 if len(secret) >= 20 else 6]
    return f"{digest}a0a0a0" if without_ids_and_times(secret) != secret else f"Dummy_{digest[:6]}_{digest[6:12]}"


def holds(text: str, word: str) -> bool:
    """Whether `word` stands in `text`, other than as part of a longer one."""
    return word in text and bool(re.search(rf"(?:(?<![^\W_])|(?<=\\[nrt])){re.escape(word)}(?![^\W_])", text))


def comparable_marks(text: str) -> str:
    """`text` with its marks in a form that is the same for a secret and for its dummy."""
    text = _FIELD_MARK.sub(r"\1", text)
    return _MARK.sub(lambda match: f"${{masked:{re.sub('^dotenv', 'env', match[1])}}}", text)


def marks_in(value: object) -> list[str]:
    """The names of all that is masked in `value`."""
    names: set[str] = set()

    def note(text: str) -> str:
        names.update(_MARK.findall(text))
        return text

    _mapped(value, note, joins=True)
    return sorted(names)


def _spellings(value: str) -> Iterator[tuple[str, str]]:
    """The ways in which programs write a value, and each of its lines, with the suffix of each one's mark."""
    yield "", value
    for name, ascii_only in (("json", True), ("utf8", False)):
        escaped = value
        for depth in ("", "2", "3"):
            escaped = json.dumps(escaped, ensure_ascii=ascii_only)[1:-1]
            yield f":{name}{depth}", escaped
    yield ":url", (encoded := quote(value, safe="", errors="replace"))
    yield ":url2", quote(encoded)
    yield ":path", quote(value, errors="replace")
    yield ":form", quote_plus(value, errors="replace")
    yield ":repr", repr(value)[1:-1]
    if len(lines := re.split(r"\n|\\n", value)) > 1:
        for number, line in enumerate(map(str.strip, lines), 1):
            if len(line) >= 2 * SHORTEST_SECRET and not line.startswith("-----"):
                yield from ((f":line{number}{suffix[1:]}", spelling) for suffix, spelling in _spellings(line))


def _in_base64(value: str) -> Iterator[tuple[str, str]]:
    """The Base64 characters that `value` alone decides, at each of its three possible offsets, with their suffixes."""
    for name, encode in (("base64", b64encode), ("base64url", urlsafe_b64encode)):
        for offset in range(3):
            data = bytes(offset) + value.encode(errors="replace")
            yield f":{name}_{offset}", encode(data).decode()[(0, 2, 3)[offset] : len(data) * 4 // 3]


def _mapped(value: Any, change: Callable[[str], str], joins: bool = False) -> Any:
    """If `change` only edits parts of a text, `joins` lets it see at one go that a long list needs none."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {_mapped(key, change): _mapped(item, change, joins) for key, item in value.items()}
    if isinstance(value, list | tuple):
        if len(value) > 100 and (kinds := set(map(type, value))) <= _SCALARS:
            text = " \n".join(item for item in value if isinstance(item, str)) if joins else ""
            if str not in kinds or (joins and change(text) == text):
                return value
        return type(value)(_mapped(item, change, joins) for item in value)
    if isinstance(value, BaseModel):
        names = type(value).model_fields.keys() - _UNMASKED_FIELDS
        # Most records hold no secret, and a long trial need not be in memory twice.
        changes = {name: new for name in names if (new := _mapped(old := getattr(value, name), change, joins)) != old}
        return value.model_copy(update=changes) if changes else value
    if is_dataclass(value) and not isinstance(value, type):
        names = {field.name for field in fields(value)} - _UNMASKED_FIELDS
        return replace(value, **{name: _mapped(getattr(value, name), change, joins) for name in names})
    return value
