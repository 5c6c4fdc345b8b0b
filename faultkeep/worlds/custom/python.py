"""A world that is the user's Python object, in a process of its own for as long as the trial lasts."""

import json
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from faultkeep.core.data import Json, JsonObject, parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.placeholders import map_text
from faultkeep.core.settings import FieldError
from faultkeep.core.text import suggestion
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.processes import LineProcess, installed_as_tool
from faultkeep.isolation.programs import FileChecker
from faultkeep.worlds.custom.entry import GROUP
from faultkeep.worlds.custom.states import State
from faultkeep.worlds.custom.world import CustomKind, Driver

_ENTRY = str(Path(__file__).with_name("entry.py")).replace("${", "$${")


def _factory(value: str) -> str:
    if not re.fullmatch(r"[^:]+:[\w.]+|[\w.-]+", value):
        raise ValueError(f"expected module:name or the name of an installed world, but found {value!r}.")
    return value


class PythonKind(CustomKind):
    kind, rank, templates = "python", 5, ("options", "env", "interpreter")

    python: Annotated[str, AfterValidator(_factory)]
    options: JsonObject = {}
    interpreter: str = "${python}"

    def driver(self, environment: Environment, folder: Path) -> Driver:
        return PythonDriver(self, environment, folder)

    def preflight(self, checker: FileChecker, checks: Sequence[JsonObject]) -> Iterator[FieldError]:
        yield from super().preflight(checker, checks)
        given = self.model_dump(mode="json", include={"python", "interpreter", "env"}, exclude_defaults=True)
        yield from checker.program((), given)
        elsewhere = not checker.here or "interpreter" in given or "PYTHONPATH" in self.env or installed_as_tool()
        if ":" not in self.python and not elsewhere and self.python not in (names := entry_points(group=GROUP).names):
            hint = f"{suggestion(self.python, names)} For your own, write module:name."
            yield ("python",), f"no installed world is called '{self.python}'. {hint}"


class PythonDriver:
    def __init__(self, world: PythonKind, environment: Environment, folder: Path) -> None:
        self.location, self.loads = world.at or str(folder), False
        environment = environment.with_values({"world": self.location})
        self._world, self._options = world, map_text(world.options, environment.fill)
        self._process = LineProcess(environment.launch([world.interpreter, _ENTRY], world.env))
        self._made = False

    def restore(self) -> None:
        made = self._ask("restore", self._world.python, self.location, self._options)
        self.location, self.loads, self._made = made["location"], made["loads"], True

    def observe(self) -> str:
        return str(self._ask("observe"))

    def load(self, state: State) -> None:
        self._ask("load", state)

    def close(self) -> None:
        try:
            if self._made:
                self._ask("close")
        finally:
            self._process.stop()

    def _ask(self, method: str, *arguments: Json) -> Json:
        what = f"the world {self._world.python}, in {method},"
        try:
            answer = parsed_object(self._process.ask(json.dumps([method, *arguments]), self._world.timeout))
        except Unavailable as error:
            self._made = False
            raise Unavailable(f"{what} {error}") from error
        if "result" not in answer:
            raise Unavailable(f"{what} raised {answer.get('error')}")
        return answer["result"]
