"""Credentials that are written out in an experiment file.

The experiment goes into the history, so each is replaced by `${file.N}`. A worker takes the values
from its own copy of the file.
"""

import copy
import re
from collections.abc import Iterator

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.secret_rules import is_credential, secrets_in_value
from faultkeep.core.settings import Place
from faultkeep.evidence.redaction import Masks
from faultkeep.loader.templates import templates

_FLAG = re.compile(r"""(?:^|\s)--?([\w-]+)(?:=|\s+)(?=["']?([^\s"']+))""")
_SETTING = re.compile(r"true|false|yes|no|on|off|\d{1,3}", re.IGNORECASE)
_EXTRACTED = re.compile(r"(?<!\$)\$\{(file\.\d+)\}")


def extract_credentials(data: JsonObject, masks: Masks | None = None) -> tuple[JsonObject, dict[str, str]]:
    """`data` with placeholders for its credentials and what `masks` would hide, and the values by placeholder."""
    data, values, masks = copy.deepcopy(data), dict[str, str](), masks or Masks()
    # An experiment that comes from a run or a case has some numbers taken.
    taken = max(map(int, re.findall(r"\$\{(?:file\.|env\.FAULTKEEP_SECRET_)(\d+)\}", str(data))), default=0)
    for place, text in sorted(templates(data), key=lambda item: list(map(str, item[0]))):
        parent: Json = data
        for key in place[:-1]:
            parent = parent[key]
        before = parent[place[-1] - 1] if isinstance(place[-1], int) and place[-1] else ""
        for secret in [*_secrets(place, text, str(before)), *(text[start:end] for start, end in masks.spans(text))]:
            if secret and "${" not in secret and secret in text and not _SETTING.fullmatch(secret):
                name = f"file.{taken + len(values) + 1}"
                values[name] = secret
                # A password may also spell the user's name, or the database's.
                after = "@" if f"{secret}@" in text else ""
                head, _, tail = text.rpartition(secret + after)
                parent[place[-1]] = text = f"{head}${{{name}}}{after}{tail}"
    return data, values


def credential_values(submitted: JsonObject, written: JsonObject) -> dict[str, str]:
    """The value in the file's data `written` of each `${file.N}` in `submitted`.

    Extracting them again would not work, since another release may extract other values.
    """
    texts, values = list(templates(written)), dict[str, str]()
    for place, text in templates(submitted):
        if len(parts := _EXTRACTED.split(text)) > 1:
            pattern = re.compile("(.+?)".join(map(re.escape, parts[::2])), re.DOTALL)
            # An experiment that was cut down to one scenario has it in another position.
            same = [own for at, own in texts if at == place]
            same += [own for at, own in texts if at[0] == place[0] == "scenarios" and at[2:] == place[2:]]
            if match := next(filter(None, map(pattern.fullmatch, same)), None):
                values |= zip(parts[1::2], match.groups(), strict=True)
    return values


def _secrets(place: Place, text: str, word_before: str) -> Iterator[str]:
    block = place[-2] if len(place) > 1 else ""
    label = str(place[-1]) if block in {"env", "body"} else word_before if word_before.startswith("-") else ""
    if block == "headers":
        scheme = re.match(r"(Bearer|Basic|Token) +", text, re.IGNORECASE)
        if scheme or is_credential(str(place[-1])):
            yield text[scheme.end() if scheme else 0 :]
    elif place == ("agent", "http", "gateway"):
        yield text.rstrip("/").rpartition("/")[2]
    elif is_credential(label):
        yield text
    yield from (value for flag, value in _FLAG.findall(text) if is_credential(flag) and not value.startswith("-"))
    yield from secrets_in_value(label, text)
