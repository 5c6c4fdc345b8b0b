"""The base of everything that a user writes in an experiment file, and its value types."""

import importlib
import math
import pkgutil
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Protocol, Self, TypeAlias, TypeVar, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from faultkeep.core.text import suggestion

Place: TypeAlias = tuple[str | int, ...]
FieldError: TypeAlias = tuple[Place, str]


def validation_error(*found: FieldError) -> ValidationError:
    """Make the error for a validator to raise, with each message at its own place below the value."""
    details = [
        InitErrorDetails(type=PydanticCustomError("mistake", "{text}", {"text": text}), loc=place, input=None)
        for place, text in found
    ]
    return ValidationError.from_exception_data("settings", details)


def field_errors(error: ValidationError) -> list[FieldError]:
    """Convert each of pydantic's errors to a place and a sentence."""
    found = []
    for item in error.errors():
        place, text = item["loc"], item["msg"].removeprefix("Value error, ")
        if item["type"] == "missing":
            place, text = place[:-1], f"'{place[-1]}' is missing. Add it."
        elif item["type"] == "literal_error":
            choices = re.findall(r"'([^']*)'", item["ctx"]["expected"])
            text = f"{_shown(item['input'])} is not allowed here. {suggestion(str(item['input']), choices)}"
        elif expected := _EXPECTED.get(item["type"].split("_")[0]) if _is_type_error(item["type"]) else None:
            text = f"expected {expected}, but found {_shown(item['input'])}."
        elif text.startswith("Input should"):
            text = f"it should{text.removeprefix('Input should')}, but is {_shown(item['input'])}."
        elif item["type"] in {"too_short", "string_too_short"}:
            # A list whose items were all refused is not also empty.
            if item["input"]:
                continue
            text = "it is empty. Fill it in or remove it."
        found.append((place, text))
    return found


_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text (put it in quotes)",
    "tuple": "a list (lines that start with '- ')",
    "list": "a list (lines that start with '- ')",
    "dict": "a mapping (key: value)",
    "model": "a mapping (key: value)",
}


def _is_type_error(kind: str) -> bool:
    return kind.endswith(("_type", "_parsing", "_from_float"))


def _shown(value: object) -> str:
    if value is None:
        return "nothing"
    if isinstance(value, Mapping):
        return "a mapping"
    return "a list" if isinstance(value, list | tuple) else repr(value)[:60]


class Settings(BaseModel):
    """A frozen block of an experiment file. An unknown key is an error that names the likely one."""

    model_config = ConfigDict(
        frozen=True,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
        allow_inf_nan=False,
    )

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def hint(cls, key: str) -> str:
        """What to tell someone who wrote the unknown `key`."""
        return suggestion(key, cls.known_keys())

    def validation_errors(self) -> list[FieldError]:
        """The errors that involve several keys, each with its place in this block."""
        return []

    def exactly_one(self, *names: str) -> list[FieldError]:
        given = [name for name in names if getattr(self, name) is not None]
        if len(given) == 1:
            return []
        found = f"it has {' and '.join(given)}" if given else "it has none"
        return [((), f"give exactly one of {', '.join(names)}; {found}.")]

    @model_validator(mode="wrap")
    @classmethod
    def _report_every_error(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        given = data if isinstance(data, Mapping) else {}
        unknown = [key for key in given if key not in cls.known_keys()]
        found: list[FieldError]
        found = [((key,), f"unknown key '{key}'. {cls.hint(str(key))}") for key in unknown]
        try:
            block = handler(data)
        except ValidationError as error:
            # A misspelt key is one mistake, not also a missing one.
            meant = {f"{text.rpartition('mean ')[2][:-1]} is missing. Add it." for _, text in found}
            raise validation_error(*found, *(item for item in field_errors(error) if item[1] not in meant)) from None
        if found := found or block.validation_errors():
            raise validation_error(*found)
        return block


Kind = TypeVar("Kind", bound=Settings)


class Finder(Protocol):
    def find(self, noun: str, name: str) -> type[Settings] | None:
        """The user's own fault or check of this name. Raises ValueError if it cannot be used."""


def of_kind(data: object, kinds: Mapping[str, type[Kind]], noun: str, plugins: Finder | None = None) -> Kind:
    """The settings that `data["kind"]` names. `Lost-Reply` is read as `lost_reply`."""
    if isinstance(data, str):
        data = {"kind": data}
    if not isinstance(data, Mapping) or not isinstance(data.get("kind"), str):
        raise validation_error(((), f"a {noun} needs a kind, as in {{kind: {next(iter(kinds))}}}."))
    written = data["kind"].strip()
    kind = re.sub(r"[-\s]", "_", written.lower())
    try:
        found = kinds.get(written) or kinds.get(kind) or (plugins.find(noun, written) if plugins else None)
    except ValueError as error:
        raise validation_error((("kind",), str(error))) from None
    if found is None:
        raise validation_error((("kind",), f"unknown {noun} '{data['kind']}'. {suggestion(kind, kinds)}"))
    own = found.model_fields["kind"].default
    return cast(Kind, found.model_validate({**data, "kind": own if isinstance(own, str) else written}))


def _quantity(value: object, units: Mapping[str, float], example: str) -> float:
    match = re.fullmatch(r"\s*(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*([a-z]*)\s*", str(value).lower())
    if not match or match[2] not in units or not math.isfinite(float(match[1])):
        raise ValueError(f"expected {example}, but found {_shown(value)}.")
    return float(match[1]) * units[match[2]]


def duration(value: object) -> float:
    units = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
    return _quantity(value, units, "a duration such as 500ms, 30s or 2m")


def _size(value: object) -> int:
    units = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
    return int(_quantity(value, units, "a size such as 64KB or 10MB"))


def _words(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        return shlex.split(value)
    except ValueError as error:
        raise ValueError(f"cannot split the command ({error}). Close the quote, or write it as a list.") from None


def _pattern(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}.") from None
    return value


def _function(value: str) -> str:
    if not re.fullmatch(r"[^:]+:[\w.]+", value):
        raise ValueError(f"expected module:function, as in agent:main, but found {value!r}.")
    return value


def _not_a_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, but found {str(value).lower()}.")
    return value


def listed(value: object) -> list[object] | tuple[object, ...]:
    """Lets one item stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


Duration = Annotated[float, BeforeValidator(duration), Field(le=366 * 86400)]
Size = Annotated[int, BeforeValidator(_size), Field(gt=0)]
Count = Annotated[int, BeforeValidator(_not_a_bool), Field(ge=0)]
Positive = Annotated[int, BeforeValidator(_not_a_bool), Field(ge=1)]
Share = Annotated[float, BeforeValidator(_not_a_bool), Field(ge=0, le=1)]
Text = Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(listed)]
Command = Annotated[tuple[Text, ...], BeforeValidator(_words), Field(min_length=1)]
Pattern = Annotated[str, AfterValidator(_pattern)]
Patterns = Annotated[tuple[Pattern, ...], BeforeValidator(listed)]
Function = Annotated[str, AfterValidator(_function)]


def kinds_in(package: str, folders: Iterable[str], base: type[Kind]) -> dict[str, type[Kind]]:
    """Find faults or checks by their files: `FOLDER/NAME.py` holds the class whose `kind` is NAME."""
    found = {}
    for folder in (importlib.import_module(f"{package}.{name}") for name in folders):
        for file in pkgutil.iter_modules(folder.__path__):
            for value in vars(importlib.import_module(f"{folder.__name__}.{file.name}")).values():
                if (
                    isinstance(value, type)
                    and issubclass(value, base)
                    and value.model_fields["kind"].default == file.name
                ):
                    found[file.name] = value
    return found
