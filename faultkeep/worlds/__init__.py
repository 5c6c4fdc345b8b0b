"""The state that an agent acts on.

A kind of world is a subclass of `WorldKind`. It is found in a package here, in the entry-point group
`faultkeep.world_kinds`, or through `faultkeep.register`.
"""

import importlib
import inspect
import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError

from faultkeep.core.errors import BadInput
from faultkeep.core.settings import FieldError, field_errors, validation_error
from faultkeep.core.text import suggestion
from faultkeep.worlds.base import WorldKind


@cache
def kinds() -> dict[str, type[WorldKind]]:
    """Every kind of world by name. Raises BadInput if an installed one cannot be used."""
    packages = (
        importlib.import_module(f"{__name__}.{one.name}") for one in pkgutil.iter_modules(__path__) if one.ispkg
    )
    classes = (value for package in packages for value in vars(package).values() if inspect.isclass(value))
    built_in = [one for one in classes if issubclass(one, WorldKind) and not inspect.isabstract(one)]
    found = {one.kind: one for one in sorted(built_in, key=lambda one: one.rank)}
    for point in entry_points(group="faultkeep.world_kinds"):
        try:
            _add(found, point.load())
        except Exception as error:
            raise BadInput(f"cannot load the kind of world '{point.name}': {type(error).__name__}: {error}") from error
    return found


def register_world(kind: type[WorldKind]) -> None:
    """Make `kind` known to this process. Raises ValueError if it is incomplete, or its name is taken."""
    _add(kinds(), kind)


def _add(known: dict[str, type[WorldKind]], kind: type[WorldKind]) -> None:
    if not (inspect.isclass(kind) and issubclass(kind, WorldKind)):
        raise ValueError(f"{kind!r} is not a subclass of faultkeep.WorldKind.")
    if lacking := sorted(kind.__abstractmethods__):
        raise ValueError(f"{kind.__name__} needs a method '{lacking[0]}'.")
    if getattr(kind, "kind", None) not in kind.model_fields:
        raise ValueError(f'{kind.__name__} needs a name and a key of that name, as in kind = "redis" and redis: str.')
    for other in known.values():
        if other is not kind and (kind.kind in other.known_keys() or other.kind in kind.known_keys()):
            raise ValueError(f"{kind.__name__} clashes with the {other.kind} world: one has the other's name as a key.")
    known[kind.kind] = kind


def parse_world(block: Any) -> WorldKind:
    """The settings in `block`, of the one kind whose name is a key of it. Raises ValidationError."""
    if not isinstance(block, Mapping):
        return WorldKind.model_validate(block)
    keys = dict.fromkeys([*kinds(), *(key for kind in kinds().values() for key in kind.known_keys())])
    errors: list[FieldError]
    errors = [((key,), f"unknown key '{key}'. {suggestion(str(key), keys)}") for key in block if key not in keys]
    if len(named := [name for name in kinds() if block.get(name) is not None]) != 1:
        message = f"give exactly one of {', '.join(kinds())}; it has {' and '.join(named) or 'none'}."
        raise validation_error(*errors or [((), message)])
    own = (kind := kinds()[named[0]]).known_keys()
    for key in (key for key in block if key in keys and key not in own and key not in kinds()):
        owners = [other for other in kinds().values() if key in other.known_keys()]
        if not _is_default(owners[0], key, block[key]):
            names = ", ".join(other.kind for other in owners)
            errors.append(((key,), f"a {kind.kind} world takes no '{key}'. It is for these kinds: {names}."))
    try:
        world = kind.model_validate({key: block[key] for key in own if key in block})
    except ValidationError as error:
        errors += field_errors(error)
    if errors:
        raise validation_error(*errors)
    return world


def _is_default(kind: type[WorldKind], key: str, value: object) -> bool:
    """Another kind's key is harmless while it has its default."""
    with suppress(KeyError, ValidationError):
        field = kind.model_fields[key]
        annotation: Any = Annotated[field.annotation, field]
        return bool(TypeAdapter(annotation).validate_python(value) == field.default)
    return False
