"""A world that the user's programs restore and observe."""

import asyncio
import json
import re
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.core.text import seconds
from faultkeep.experiment.worlds import World
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.processes import run_to_end
from faultkeep.worlds.custom.states import State

_MOST_OUTPUT = 2**28


class CommandDriver:
    def __init__(self, world: World, environment: Environment, folder: Path) -> None:
        self._world, self._environment, self._folder = world, environment, folder
        self.location = world.at or str(folder)
        self.loads = bool(world.command and world.command.load)

    def restore(self) -> None:
        if named := re.findall(r"^world=(.+)$", self._run("restore"), re.MULTILINE):
            self.location = named[-1].strip()

    def observe(self) -> str:
        return self._run("observe")

    def load(self, state: State) -> None:
        (file := self._folder.with_name("state.json")).write_text(json.dumps(state))
        self._run("load", FAULTKEEP_STATE=str(file))

    def close(self) -> None:
        self._run("close")

    def _run(self, name: str, **variables: str) -> str:
        world = self._world
        if (command := getattr(world.command, name)) is None:
            return ""
        launch = self._environment.with_values({"world": self.location}).launch(command, world.env, ".", variables)
        try:
            done = asyncio.run(run_to_end(launch, world.timeout, _MOST_OUTPUT))
        except TimeoutError:
            raise Unavailable(f"the world's {name} was still running after {seconds(world.timeout)}") from None
        if done.code or done.flooded:
            how = f"printed more than {_MOST_OUTPUT:,} bytes" if done.flooded else done.summary
            raise Unavailable(f"the world's {name} {how}")
        return done.answer
