"""The user's own faults, checks, protocols and worlds: by `module:name`, by entry point, or registered in code."""

import importlib
import importlib.util
import sys
from functools import cache
from hashlib import sha256
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, get_args

from faultkeep.checks import CHECKS
from faultkeep.checks.base import Check
from faultkeep.core.errors import BadInput
from faultkeep.core.settings import Settings
from faultkeep.core.verdict import Layer
from faultkeep.faults import FAULTS
from faultkeep.faults.base import Fault
from faultkeep.protocols import register_protocol
from faultkeep.protocols.model import ModelProtocol
from faultkeep.worlds import parse_world, register_world
from faultkeep.worlds.base import WorldKind

Plugin = TypeVar("Plugin", bound=type[Fault] | type[Check] | type[ModelProtocol] | type[WorldKind])
_BASES: dict[str, type[Settings]] = {"fault": Fault, "check": Check}


def register(plugin: Plugin) -> Plugin:
    """Make `plugin` known to this process: a fault, check or world by its `kind`, or a model protocol by its `name`.

    Returns the class, so it works as a decorator. Raises ValueError if the class is incomplete, or its name is taken.
    """
    if issubclass(plugin, ModelProtocol):
        register_protocol(plugin)
        return plugin
    if issubclass(plugin, WorldKind):
        register_world(plugin)
        return plugin
    noun = "fault" if issubclass(plugin, Fault) else "check"
    kinds: dict[str, type[Settings]] = FAULTS if noun == "fault" else CHECKS  # type: ignore[assignment]
    kind = _usable(plugin, noun, plugin.__name__).model_fields["kind"].default
    if not isinstance(kind, str):
        raise ValueError(f'{plugin.__name__} needs a name, as in kind: str = "my_{noun}".')
    if kinds.setdefault(kind, plugin) is not plugin:
        raise ValueError(f"there is already a {noun} '{kind}'.")
    return plugin


class Plugins:
    """Finds the classes that one experiment names. `files` are the sources among them that lie in its `folder`."""

    world = staticmethod(parse_world)

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.files: set[Path] = set()

    def find(self, noun: str, name: str) -> type[Settings] | None:
        """The fault or check, as `noun` says, called `name`. Raises ValueError if it exists and cannot be used."""
        if ":" not in name and name not in installed(noun):
            return None
        module, _, attribute = name.rpartition(":")
        try:
            found = getattr(self._module(module), attribute) if module else installed(noun)[name].load()
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot load the {noun} '{name}': {type(error).__name__}: {error}") from error
        return _usable(found, noun, name)

    def _module(self, name: str) -> ModuleType:
        source = self._folder / (name if name.endswith(".py") else f"{name.replace('.', '/')}.py")
        if not source.is_file():
            return importlib.import_module(name)
        self.files.add(source)
        # A worker serves many experiments for a long time, so a file is known by its place and its content.
        code = source.read_bytes()
        unique = f"faultkeep_plugin_{sha256(bytes(source) + code).hexdigest()[:16]}"
        if unique not in sys.modules:
            sys.modules[unique] = module = ModuleType(unique)
            module.__file__ = str(source)
            sys.path.append(str(self._folder))
            try:
                exec(compile(code, source, "exec"), vars(module))
            except BaseException:
                del sys.modules[unique]
                raise
            finally:
                sys.path.remove(str(self._folder))
        return sys.modules[unique]


@cache
def installed(noun: str) -> dict[str, EntryPoint]:
    """The entry points for `noun`, which is `fault` or `check`, by name."""
    return {point.name: point for point in entry_points(group=f"faultkeep.{noun}s")}


def all_installed(noun: str) -> dict[str, Any]:
    """The classes of every installed fault or check, as `noun` says. Raises BadInput."""
    try:
        return {name: Plugins(Path()).find(noun, name) for name in installed(noun)}
    except ValueError as error:
        raise BadInput(str(error)) from error


def _usable(found: object, noun: str, name: str) -> type[Settings]:
    base = _BASES[noun]
    if not isinstance(found, type) or not issubclass(found, base):
        raise ValueError(f"'{name}' is not a subclass of faultkeep.{base.__name__}.")
    if lacking := sorted(found.__abstractmethods__):
        raise ValueError(f"'{name}' needs a method '{lacking[0]}'.")
    if noun == "check" and getattr(found, "layer", None) not in get_args(Layer):
        raise ValueError(f"'{name}' needs a 'layer': one of {', '.join(get_args(Layer))}.")
    return found
