"""Reading YAML or JSON into plain data that remembers its lines."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from faultkeep.core.data import Json, JsonObject
from faultkeep.core.errors import BadFile, Problem
from faultkeep.core.settings import FieldError, Finder, Kind, Place, field_errors
from faultkeep.evidence.files import decode, missing_hint

LARGEST_FILE = 2**20
MOST_VALUES = 100_000
DEEPEST = 50
_CORE_TAG = "tag:yaml.org,2002:"
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,30})(\.\d*)?([eE][-+]?\d+)?|[-+]?\.\d+")


@dataclass
class Document:
    """`origins` gives the file and line of every place in `data`."""

    name: str
    data: Json = None
    origins: dict[Place, tuple[str, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, data: Mapping[str, Json]) -> "Document":
        """A document called `name` for `data` that came from no file. It is copied, with paths as text."""
        return cls(name, json.loads(json.dumps(dict(data), default=os.fspath)))

    def top_level(self, expected: str = "keys such as 'task:' and 'agent:'") -> JsonObject:
        """Its keys, without `x-` keys, which hold anchors, and empty ones, whose lines were commented out.

        Raises BadFile, saying what is `expected`, if it is no mapping.
        """
        if not isinstance(self.data, dict):
            raise self.error([((), f"expected {expected} at the top of the file.")])
        return {key: value for key, value in self.data.items() if value is not None and not key.startswith("x-")}

    def problem(self, place: Place, text: str) -> Problem:
        """The error `text` at `place`, with its file and line."""
        # A place may hold steps that the file does not, as when one item stands for a list of one.
        known: Place = ()
        for key in place:
            if (*known, key) in self.origins:
                known = (*known, key)
        file, line = self.origins.get(known, (self.name, 1))
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in known).lstrip(".")
        shown = path.rpartition(".")[0] if text.startswith("unknown key") else path
        return Problem(file, line, f"{shown}: {text}" if shown else text)

    def error(self, errors: Iterable[FieldError], problems: Sequence[Problem] = ()) -> BadFile:
        """The exception for `errors` at their places in this file, and for `problems` that have a line already."""
        return BadFile([*problems, *(self.problem(*error) for error in errors)])

    def validate(
        self, model: type[Kind], plugins: Finder, errors: Sequence[FieldError] = (), problems: Sequence[Problem] = ()
    ) -> Kind:
        """Its data as a `model`. Raises BadFile with all that is wrong, the earlier `errors` and `problems` too."""
        try:
            block = model.model_validate(self.data, context=plugins)
        except ValidationError as error:
            raise self.error([*field_errors(error), *errors], problems) from None
        if errors or problems:
            raise self.error(errors, problems)
        return block

    def graft(self, place: Place, other: "Document") -> None:
        """Put another file's data at `place`."""
        reduce(getitem, place[:-1], self.data)[place[-1]] = other.data
        self.origins |= {(*place, *inner): origin for inner, origin in other.origins.items() if inner}


def read(path: Path) -> Document:
    """Read the YAML or JSON file at `path`. Raises BadFile."""
    name = str(path)

    def bad_file(message: str, line: int | None = None) -> BadFile:
        return BadFile([Problem(name, line, message)])

    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise bad_file(f"the file is larger than {LARGEST_FILE // 2**20} MiB. Keep data in the world's seed.")
        root = compose(text := decode(data), path)
    except FileNotFoundError:
        raise bad_file(f"no such file. {missing_hint(path)}") from None
    except OSError as error:
        raise bad_file(f"cannot read it: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise bad_file("this is not UTF-8 text. Save it as UTF-8.", data.count(b"\n", 0, error.start) + 1) from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise bad_file(f"not valid YAML: {error.problem}. {_syntax_hint(error, text)}", line) from None
    except YAMLError as error:
        raise bad_file(f"not valid YAML: {str(error).splitlines()[0]}.") from None
    except RecursionError:
        raise bad_file(f"it is nested more than {DEEPEST} levels deep.") from None
    if root is None:
        raise bad_file("the file is empty. An experiment needs at least a task and an agent.", 1)
    return _Builder(name).document(root)


def compose(text: str, path: Path) -> Any:
    """The root node of the `text` of the file at `path`, or None if it is empty. Raises YAMLError."""
    # JSON may be indented with tabs, which YAML forbids; inside JSON strings a tab is always escaped.
    return YAML(typ="safe", pure=True).compose(text.replace("\t", " ") if path.suffix == ".json" else text)


def _syntax_hint(error: MarkedYAMLError, text: str) -> str:
    lines = text.splitlines()
    line = lines[error.problem_mark.line] if error.problem_mark and error.problem_mark.line < len(lines) else ""
    if "\t" in line:
        return "Indent with spaces, not tabs."
    if line.startswith("```"):
        return "Remove the Markdown fence."
    if "\xa0" in "".join(lines[: error.problem_mark.line + 1] if error.problem_mark else ()):
        return "There is a no-break space on or above this line. Replace it with a plain space."
    if "alias" in str(error.problem) + str(error.context) or "${" in line:
        return "Put the value in quotes: * and ${...} mean something else to YAML."
    if "document" in str(error.problem):
        return "Keep one experiment to a file."
    opened = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
    return f"Check the indentation, quotes and brackets{opened}, and quote text that holds ': '."


class _Builder:
    def __init__(self, name: str) -> None:
        self._document = Document(name)
        self._problems: list[Problem] = []
        self._values = 0

    def document(self, root: Node) -> Document:
        self._document.data = self._value(root, (), root)
        if self._problems:
            raise BadFile(self._problems)
        return self._document

    def _problem(self, node: Node, message: str) -> Problem:
        return Problem(self._document.name, node.start_mark.line + 1, message)

    def _value(self, node: Node, place: Place, where: Node) -> Json:
        self._values += 1
        if len(place) > DEEPEST or self._values > MOST_VALUES:
            limit = f"is nested more than {DEEPEST} levels deep, or its aliases expand past {MOST_VALUES:,} values"
            raise BadFile([self._problem(node, f"the file {limit}.")])
        self._document.origins[place] = (self._document.name, where.start_mark.line + 1)
        if not str(node.tag).startswith(_CORE_TAG) or "python" in str(node.tag):
            self._problems.append(self._problem(node, f"the tag {node.tag} is not supported. Put the value in quotes."))
        if isinstance(node, SequenceNode):
            return [self._value(item, (*place, index), item) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return {name: self._value(item, (*place, name), key) for name, (key, item) in self._pairs(node).items()}
        return _scalar(str(node.tag).removeprefix(_CORE_TAG), node.value)

    def _pairs(self, node: MappingNode, depth: int = 0) -> dict[str, tuple[Node, Node]]:
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        self._values += 1
        for key, value in node.value:
            if str(key.tag) == f"{_CORE_TAG}merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(source, MappingNode) or depth > DEEPEST or self._values > MOST_VALUES:
                        raise BadFile([self._problem(key, "'<<' must merge mappings, and not without end.")])
                    merged = {**self._pairs(source, depth + 1), **merged}
            elif not isinstance(key.value, str):
                self._problems.append(self._problem(key, "a key must be text. Put the value in quotes."))
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                fix = "Merge the two into one." if isinstance(value, MappingNode | SequenceNode) else "Keep one."
                self._problems.append(self._problem(key, f"'{key.value}' is already given on line {first}. {fix}"))
            else:
                own[key.value] = (key, value)
        return {**merged, **own}


def _scalar(tag: str, text: str) -> Json:
    """Only what JSON would call a number is one: dates, `no` and `007` stay text."""
    if tag == "null":
        return None
    if tag == "bool":
        return text.lower() in {"true", "yes", "on", "y"}
    if tag in {"int", "float"} and _NUMBER.fullmatch(text) and math.isfinite(float(text)):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    # JSON spells a character beyond the basic plane as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
