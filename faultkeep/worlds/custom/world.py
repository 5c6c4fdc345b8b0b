"""What `command` and `python` worlds share."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from pydantic import Field

from faultkeep.core.data import JsonObject
from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.settings import Duration, FieldError
from faultkeep.core.step import Effect
from faultkeep.evidence.home import Home
from faultkeep.experiment.parts import Variables
from faultkeep.isolation.environment import Environment
from faultkeep.isolation.programs import FileChecker
from faultkeep.worlds.base import LiveWorld, NoCopy, WorldKind
from faultkeep.worlds.custom.states import State, applied, changes, keyed, parse_state
from faultkeep.worlds.places import fixed_path

_IN_USE: dict[str, "CustomWorld"] = {}


class Driver(Protocol):
    """The user's code for one copy. Each method raises Unavailable if that code fails."""

    location: str
    loads: bool

    def restore(self) -> None: ...

    def observe(self) -> str:
        """The whole state, as JSON."""
        ...

    def load(self, state: State) -> None: ...

    def close(self) -> None: ...


class CustomWorld(LiveWorld):
    """A copy in `folder` that a driver keeps. It starts from `state` if given. A `shared` one is at a fixed place."""

    def __init__(
        self, make_driver: Callable[[Path], Driver], folder: Path, *, shared: bool = False, state: State | None = None
    ) -> None:
        self._make_driver, self._shared = make_driver, shared
        (folder / "world").mkdir(parents=True)
        self._driver = make_driver(folder / "world")
        self._columns: dict[str, dict[str, None]] = {}
        # For each effect so far, the state before its look.
        self._past: list[State] = []
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._driver.restore()
            self.location = self._driver.location
            if not shared and _IN_USE.setdefault(self.location, self) is not self:
                raise Unavailable(
                    "the world was restored where another copy of it is in use. Give each a place of its own, "
                    "named for the folder that it is given; or name the one place under 'at'"
                )
            self._state = self._read_state() if state is None else self._load(state)
            on_failure.pop_all()

    def observe(self, *, thorough: bool = False) -> list[Effect]:
        old, new = self._state, self._read_state()
        if effects := list(changes(old, new)):
            self._past += [old] * len(effects)
            touched = {effect.resource for effect in effects} | {row for e in effects if e.ignored for row in e.row}
            # States that are kept share the resources that did not change.
            self._state = {name: rows if name in touched else old[name] for name, rows in new.items()}
        return effects

    def redo(self, effects: Sequence[Effect]) -> None:
        if not self._driver.loads:
            raise Diverged("the world has no 'load', so a recorded write cannot be put back")
        try:
            self._load(applied(self._state, effects))
        except (LookupError, ValueError, Unavailable) as error:
            raise Diverged(f"a recorded write cannot be put back ({error})") from error

    def fork(self, folder: Path, undo: Sequence[Effect] = ()) -> "CustomWorld":
        if self._shared or not self._driver.loads:
            raise NoCopy("the world is at a fixed place" if self._shared else "the world has no 'load'")
        return CustomWorld(self._make_driver, folder, state=self._past[-len(undo)] if undo else self._state)

    def resources(self) -> dict[str, tuple[str, ...]]:
        return {name: tuple(columns) for name, columns in self._columns.items()}

    def close(self) -> None:
        if _IN_USE.get(self._driver.location) is self:
            del _IN_USE[self.location]
        try:
            self._driver.close()
        except Unavailable:
            # What it said may hold a secret, and the trial's evidence is complete without it.
            logging.getLogger(__name__).error("A world's close failed, so it may have left something behind.")

    def _read_state(self) -> State:
        state = parse_state(self._driver.observe())
        for name, rows in state.items():
            self._columns.setdefault(name, {}).update({column: None for row in keyed(rows).values() for column in row})
        return state

    def _load(self, state: State) -> State:
        self._driver.load(state)
        now = self._read_state()
        if differing := next((e for e in changes(state, now) if not e.ignored), None):
            raise Unavailable(f"after the world's load, {differing.label} is not as it was given")
        return now


class CustomKind(WorldKind):
    """The settings that `command` and `python` worlds share. `timeout` is for each program or method."""

    takes_at = fills_location = True

    env: Variables = {}
    timeout: Duration = Field(60.0, gt=0)

    @abstractmethod
    def driver(self, environment: Environment, folder: Path) -> Driver:
        """The user's code for a copy in `folder`, to be run in `environment`."""

    def restore(self, name: str, folder: Path, environment: Environment, *, allow_remote: bool) -> LiveWorld:
        world = CustomWorld(lambda own: self.driver(environment, own), folder, shared=self.shared)
        environment.masks.add_url(f"password.{name}", world.location)
        if not self.shared and not world.location.startswith(str(folder)):
            environment.masks.add(f"worlds.{name}", world.location)
        return world

    def preflight(self, checker: FileChecker, checks: Sequence[JsonObject]) -> Iterator[FieldError]:
        at = fixed_path(self, checker.folder)
        if at and any(path.resolve().is_relative_to(at.resolve()) for path in (checker.folder, Home.find().path)):
            message = "this holds the experiment or FAULTKEEP_HOME, which a trial must not reset. Name a subfolder."
            yield ("at",), message
