"""A world that the user's programs restore and observe."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from faultkeep.core.data import JsonObject
from faultkeep.core.errors import Unavailable
from faultkeep.core.settings import Command, FieldError, Settings
from faultkeep.core.text import seconds
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.processes import run_to_end
from faultkeep.isolation.programs import FileChecker
from faultkeep.worlds.custom.states import State
from faultkeep.worlds.custom.world import CustomKind, Driver

_MOST_OUTPUT = 2**28


class Programs(Settings):
    """The user's own programs for a world. Only with `load` can it be resumed or copied."""

    restore: Command
    observe: Command
    load: Command | None = None
    close: Command | None = None


class CommandKind(CustomKind):
    kind, rank, templates = "command", 4, ("command", "env")

    command: Programs

    @property
    def copyable(self) -> bool:
        return self.command.load is not None

    def driver(self, environment: Environment, folder: Path) -> Driver:
        return CommandDriver(self, environment, folder)

    def preflight(self, checker: FileChecker, checks: Sequence[JsonObject]) -> Iterator[FieldError]:
        yield from super().preflight(checker, checks)
        for name, words in self.command.model_dump(mode="json").items():
            yield from checker.command(("command", name), words, checker.folder, self.env.get("PATH"))


class CommandDriver:
    def __init__(self, world: CommandKind, environment: Environment, folder: Path) -> None:
        self._world, self._environment, self._folder = world, environment, folder
        self.location = world.at or str(folder)
        self.loads = bool(world.command.load)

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
