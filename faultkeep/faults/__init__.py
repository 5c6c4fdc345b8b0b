"""The ways in which Faultkeep breaks a call: one per file, in folders by family.

A fault is found by its file: `family/NAME.py` holds the class whose `kind` is NAME.
"""

import importlib
import pkgutil
from collections.abc import Iterator

from faultkeep.faults.base import Fault

_FAMILIES = ("effects", "transport", "results", "replies", "context")


def _found() -> Iterator[tuple[str, type[Fault]]]:
    for family in (importlib.import_module(f"{__name__}.{name}") for name in _FAMILIES):
        for file in pkgutil.iter_modules(family.__path__):
            for value in vars(importlib.import_module(f"{family.__name__}.{file.name}")).values():
                if (
                    isinstance(value, type)
                    and issubclass(value, Fault)
                    and value.model_fields["kind"].default == file.name
                ):
                    yield file.name, value


FAULTS: dict[str, type[Fault]] = dict(_found())
