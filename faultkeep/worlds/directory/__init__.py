"""A folder as a world.

Each look walks the trial's copy, and reads only the files whose status has changed. A top-level folder is a
resource, as a table is, so that two files made by one repeated call are seen as two of a kind.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from faultkeep.core.data import JsonObject
from faultkeep.core.settings import FieldError
from faultkeep.evidence.files import Ignored, fingerprint, missing_hint
from faultkeep.evidence.home import Home
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.programs import FileChecker
from faultkeep.worlds.base import LiveWorld, WorldKind
from faultkeep.worlds.directory.world import DirectoryWorld


class DirectoryKind(WorldKind):
    """`directory` is the folder to copy. `ignore` takes patterns as in `.gitignore`."""

    kind, rank, applies_ignore = "directory", 2, True

    directory: Annotated[str, Field(min_length=1)]

    @property
    def seed_folder(self) -> str:
        return self.directory

    def restore(self, name: str, folder: Path, environment: Environment, *, allow_remote: bool) -> LiveWorld:
        return DirectoryWorld.restore(environment.folder / self.directory, folder, self.ignore)

    def preflight(self, checker: FileChecker, checks: Sequence[JsonObject]) -> Iterator[FieldError]:
        if not os.path.isdir(seed := checker.folder / self.directory):
            yield ("directory",), f"there is no folder '{self.directory}'. {missing_hint(seed)}"
            return
        if seed.resolve().is_relative_to(Home.find().path.resolve()):
            message = "this is in FAULTKEEP_HOME, which holds keys and is never copied. Name another folder."
            yield ("directory",), message
            return
        try:
            ignored = Ignored(seed, self.ignore)
            fingerprint(seed)
        except ValueError as error:
            yield ("ignore",), f"{error}. Write it as in a .gitignore file."
        except OSError as error:
            yield ("directory",), f"{error.filename} cannot be read: {error.strerror}."
        else:
            checker.files.add(seed)
            for path in (check["where"].get("path") for check in checks if isinstance(check.get("where"), dict)):
                if isinstance(path, str) and path and ignored(path):
                    fix = f"To see them, add '!{path}' to 'ignore'."
                    yield (), f"a check looks for '{path}', whose changes are ignored. {fix}"
