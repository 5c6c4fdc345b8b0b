"""The worlds that an experiment names."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from faultkeep.core.data import JsonObject
from faultkeep.core.settings import Command, Duration, FieldError, Settings, Texts
from faultkeep.experiment.parts import Variables

# The world that their effects are in.
DECLARED = "declared"
KINDS = ("sqlite", "directory", "postgres", "command", "python")
_ONLY_FOR = {
    "at": ("sqlite", "command", "python"),
    "env": ("command", "python"),
    "timeout": ("command", "python"),
    "options": ("python",),
    "interpreter": ("python",),
}


def _ignore(value: object) -> object:
    return () if value is None else value


def _dsn(value: str) -> str:
    # In any other spelling a password would not be recognised, and so would reach the history.
    if not re.fullmatch(r"\$\{[^{}]+\}[^@\s]*|postgres(ql)?(\+\w+)?://([^@/?#\[\]\s]*@)?[^@#\s]*", value):
        raise ValueError(
            "expected a URL such as postgresql://USER:PASSWORD@localhost/TEMPLATE, with special characters "
            "percent-encoded; or ${env.NAME}."
        )
    return value


def _factory(value: str) -> str:
    if not re.fullmatch(r"[^:]+:[\w.]+|[\w.-]+", value):
        raise ValueError(f"expected module:name or the name of an installed world, but found {value!r}.")
    return value


class Programs(Settings):
    """The user's own programs for a world. Only with `load` can it be resumed or copied."""

    restore: Command
    observe: Command
    load: Command | None = None
    close: Command | None = None


class World(Settings):
    """State of one of KINDS, made afresh for each trial; or restored in place `at` a fixed location."""

    sqlite: str | None = None
    directory: Annotated[str, Field(min_length=1)] | None = None
    postgres: Annotated[str, AfterValidator(_dsn)] | None = None
    command: Programs | None = None
    python: Annotated[str, AfterValidator(_factory)] | None = None
    at: str | None = None
    ignore: Annotated[Texts, BeforeValidator(_ignore)] = ()
    options: JsonObject = {}
    env: Variables = {}
    interpreter: str = "${python}"
    timeout: Duration = Field(60.0, gt=0)

    def validation_errors(self) -> list[FieldError]:
        return self.exactly_one(*KINDS) or [
            ((key,), f"a {self.kind} world takes no '{key}'. It is for these kinds: {', '.join(kinds)}.")
            for key, kinds in _ONLY_FOR.items()
            if self.kind not in kinds and getattr(self, key) != World.model_fields[key].default
        ]

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def shared(self) -> bool:
        """Whether it is restored in one place, where a running server finds it, so that trials must take turns."""
        return self.at is not None

    @property
    def copyable(self) -> bool:
        """Whether a throwaway copy can be made of it, with its latest write undone. Python's tells when it runs."""
        return not self.shared and (self.command is None or self.command.load is not None)

    @property
    def takes_sql(self) -> bool:
        return self.kind in ("sqlite", "postgres")

    @property
    def seed(self) -> str | None:
        """The file or folder that it is restored from."""
        return self.sqlite or self.directory


class Declaration(Settings):
    """Each call to `tool` that succeeds is an insert into `resource`. `key` names its idempotency key."""

    tool: str
    resource: str | None = None
    key: str | None = None
