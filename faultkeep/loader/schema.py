"""The JSON Schema of an experiment file, for editors. It describes what people write, which the model then converts."""

import inspect
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import AfterValidator, BeforeValidator, PlainValidator
from pydantic.fields import FieldInfo

from faultkeep import worlds
from faultkeep.checks import CHECKS
from faultkeep.checks.base import Check
from faultkeep.core.data import JsonObject
from faultkeep.core.settings import Settings
from faultkeep.experiment.parts import OneOf
from faultkeep.experiment.scenario import Scenario
from faultkeep.experiment.spec import Experiment
from faultkeep.experiment.worlds import World
from faultkeep.faults import FAULTS
from faultkeep.faults.plan import Rule, When

_SCALARS = {int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_TEXT: JsonObject = {"type": ["string", "number", "boolean"]}
_STRING: JsonObject = {"type": "string"}


def schema() -> JsonObject:
    """The schema, with every registered fault, check, protocol and kind of world."""
    top = _block(Experiment)
    one: JsonObject = _block(Scenario) | {"required": []}
    top["properties"] |= {
        "scenarios": {"anyOf": [{"type": "array", "items": one}, {"type": "object", "additionalProperties": one}]},
        "packs": {"anyOf": [_STRING, {"type": "array", "items": _STRING}], "description": "Names, files, or all."},
    }
    when = {"anyOf": [_block(When), {"const": "task"}]}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Faultkeep experiment",
        **top,
        "properties": {name: {"anyOf": [value, {"type": "null"}]} for name, value in top["properties"].items()},
        "patternProperties": {"^x-": {}},
        "definitions": {
            "when": when,
            "fault": _kinds(FAULTS, when={"$ref": "#/definitions/when"}),
            "check": _kinds(CHECKS),
        },
    }


def _kinds(kinds: Mapping[str, type[Settings]], **shared: JsonObject) -> JsonObject:
    """Each kind has keys of its own. One that is not built in may have any."""
    name = {"anyOf": [*({"const": name, "description": _description(kind)} for name, kind in kinds.items()), _STRING]}
    cases = []
    for own, kind in kinds.items():
        block = _block(kind)
        block["properties"] |= {"kind": {}, **shared}
        cases.append({"if": {"properties": {"kind": {"const": own}}, "required": ["kind"]}, "then": block})
    return {"anyOf": [name, {"type": "object", "properties": {"kind": name}, "required": ["kind"], "allOf": cases}]}


def _block(settings: type[Settings]) -> JsonObject:
    fields = {field.alias or name: field for name, field in settings.model_fields.items()}
    return {
        "type": "object",
        "description": _description(settings),
        "properties": {name: _field(name, field) for name, field in fields.items()},
        "required": [name for name, field in fields.items() if field.is_required()],
        "additionalProperties": False,
    }


def _world() -> JsonObject:
    """One block with the keys of every kind. Kinds may give one key different types."""
    choices: dict[str, list[JsonObject]] = {}
    for kind in worlds.kinds().values():
        for key in kind.known_keys():
            known, own = choices.setdefault(key, []), _block(kind)["properties"][key]
            known += [one for one in (own, *[{"type": "null"}] * (key == kind.kind)) if one not in known]
    properties = {key: {"anyOf": known} if known[1:] else known[0] for key, known in choices.items()}
    return _block(World) | {"properties": properties}


def _description(settings: type[Settings]) -> str:
    return inspect.cleandoc(settings.__doc__ or "")


def _field(name: str, field: FieldInfo) -> JsonObject:
    written = _type_schema(field.annotation, field.metadata)
    # A script is its rules, or the name of a file that has them.
    written = {"anyOf": [written, _STRING]} if name == "script" else written
    written = {"anyOf": [written, {"type": "boolean"}]} if name == "temporal" else written
    return written | ({"description": field.description} if field.description else {})


def _type_schema(kind: Any, notes: list[Any] | None = None) -> JsonObject:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _type_schema(inner[0], [*(notes or ()), *inner[1:]])
    if kind is World:
        return _world()
    if kind in (Rule, Check):
        return {"$ref": f"#/definitions/{'fault' if kind is Rule else 'check'}"}
    if any(isinstance(note, BeforeValidator | PlainValidator) for note in notes or ()):
        # Such a value can be written as text (30s, a command line), or one item can stand for its list.
        single = [_type_schema(inner[0])] if origin is tuple else []
        return {"anyOf": [_type_schema(kind), *single, _STRING]}
    for note in notes or ():
        if isinstance(note, AfterValidator) and isinstance(note.func, OneOf):
            return {"enum": list(note.func.names())}
    if origin in (Union, UnionType):
        return {"anyOf": [_type_schema(one) for one in inner]}
    if origin is Literal:
        return {"enum": list(inner)}
    if origin is tuple:
        return {"type": "array", "items": _type_schema(inner[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _type_schema(inner[1])}
    if isinstance(kind, type) and issubclass(kind, Settings):
        return _block(kind)
    return _TEXT if kind is str else {"type": _SCALARS[kind]} if kind in _SCALARS else {}
