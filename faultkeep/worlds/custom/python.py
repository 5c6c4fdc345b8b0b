"""A world that is the user's Python object, in a process of its own for as long as the trial lasts."""

import json
from pathlib import Path

from faultkeep.core.data import Json, parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.placeholders import map_text
from faultkeep.experiment.worlds import World
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.processes import LineProcess
from faultkeep.worlds.custom.states import State

_ENTRY = str(Path(__file__).with_name("entry.py")).replace("${", "$${")


class PythonDriver:
    def __init__(self, world: World, environment: Environment, folder: Path) -> None:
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
