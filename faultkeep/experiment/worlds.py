"""What an experiment knows of its worlds. Each kind of world is defined in `faultkeep.worlds`."""

import re
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo

from faultkeep.core.data import Json, JsonObject, at_path, parsed
from faultkeep.core.patterns import fits
from faultkeep.core.settings import Pattern, Settings, Texts

Success = Annotated[JsonObject, Field(min_length=1)] | Pattern


class Declaration(Settings):
    """Each call to `tool` that succeeds is an insert into `resource`. `key` names its idempotency key.

    `succeeds` is what the reply to such a call holds: values by dotted paths in its JSON, or a regular expression.
    """

    tool: str
    resource: str | None = None
    key: str | None = None
    succeeds: Success | None = None

    def is_success(self, reply: str) -> bool | None:
        """Whether a reply that is no error shows success. None if it has none of the fields that would tell."""
        if not isinstance(self.succeeds, dict):
            return self.succeeds is None or bool(re.search(self.succeeds, reply))
        if not isinstance(document := parsed(reply), dict | list):
            return None
        found = {path: _field(document, path) for path in self.succeeds}
        return fits(self.succeeds, found) or (None if all(value is None for value in found.values()) else False)


def _field(document: Json, path: str) -> Json:
    try:
        return at_path(document, path.split("."))
    except LookupError:
        return None


class World(Settings):
    """State that is made afresh for each trial, or restored in place `at` a fixed location."""

    kind: ClassVar[str]
    takes_sql: ClassVar[bool] = False
    # Whether a link to a copy can stand in for it at its `at`.
    linkable: ClassVar[bool] = False

    at: str | None = None
    ignore: Annotated[Texts, BeforeValidator(lambda value: () if value is None else value)] = ()

    @property
    def shared(self) -> bool:
        """Whether every trial uses the same location, so that trials must run one at a time."""
        return self.at is not None

    @property
    def at_is_path(self) -> bool:
        """Whether `at` names a file or folder, and not an address such as a URL."""
        return bool(self.at) and ":" not in str(self.at)

    @property
    def copyable(self) -> bool:
        """False if it is known before the run that no throwaway copy can be made of it."""
        return True

    @property
    def seed(self) -> str | None:
        """The file or folder that it is restored from."""
        return self.seed_folder

    @property
    def seed_folder(self) -> str | None:
        """The folder that it is a copy of, if it is one. Coding agents and checks' commands run in the copy."""
        return None


def _world(data: object, info: ValidationInfo) -> object:
    """The loader's `Plugins`, given as the context, knows the kinds."""
    assert info.context, "validating a world needs context=Plugins(folder)"
    return info.context.world(data)


WrittenWorld = Annotated[World, PlainValidator(_world)]
