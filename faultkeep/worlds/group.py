"""All the worlds of one trial."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from functools import cache
from pathlib import Path
from typing import Self, cast

from faultkeep.core.errors import Unavailable
from faultkeep.core.step import Effect
from faultkeep.experiment.spec import Experiment
from faultkeep.experiment.worlds import World
from faultkeep.isolation.environment import Environment
from faultkeep.worlds.base import Busy, LiveWorld, NoCopy, WorldKind
from faultkeep.worlds.ignore import IgnoreRules

WRITES_THE_SEED = "The agent may be using the seed in place of ${world}, through a path in its code or its .env file"


class Worlds:
    """The live worlds by name. Closing them closes their forks too, since a cancelled step never receives its fork."""

    def __init__(self, settings: Mapping[str, World]) -> None:
        self._settings = kinds = _kinds(settings)
        self._ignore = {
            name: IgnoreRules(() if w.applies_ignore else w.ignore, w.schema_resource) for name, w in kinds.items()
        }
        self._open = ExitStack()
        self._read_only = False
        self.live: dict[str, LiveWorld] = {}

    @classmethod
    def restore(
        cls, settings: Mapping[str, World], environment: Environment, scratch: Path, *, allow_remote: bool = False
    ) -> Self:
        """Restore each world in `settings` under `scratch`. The other parameters are as in `WorldKind.restore`."""
        worlds = cls(settings)
        with worlds._open as made:
            for name, world in worlds._settings.items():
                worlds.live[name] = world.restore(name, scratch / name, environment, allow_remote=allow_remote)
                made.callback(worlds.live[name].close)
            worlds._open = made.pop_all()
        return worlds

    @property
    def placeholders(self) -> dict[str, str]:
        values = {f"worlds.{name}": world.location for name, world in self.live.items()}
        return {"world": next(iter(values.values())), **values} if values else {}

    def observe(self, *, thorough: bool = False) -> tuple[list[Effect], bool]:
        """The changes in every world, and whether all could be observed. A `thorough` call trusts no change log."""
        effects, whole = [], True
        for name, world in self.live.items():
            try:
                effects += [self._ignore[name].mark(e).replace(world=name) for e in world.observe(thorough=thorough)]
            except Busy:
                whole = False
            for pattern, meant in self._ignore[name].misspelt(world.resources()).items() if thorough else ():
                _warn(f"'{pattern}' under 'ignore' matched nothing in the world '{name}'. Did you mean '{meant}'?")
        return effects, whole

    def redo(self, effects: Sequence[Effect]) -> None:
        """Apply recorded `effects` again, each in its own world. Raises Diverged."""
        for name, world in self.live.items():
            if own := [effect for effect in effects if effect.world == name]:
                world.redo(own)

    def fork(self, folder: Path, undo: Sequence[Effect] = ()) -> "Worlds":
        """Throwaway copies under `folder`, with the latest effects `undo` taken back. Raises Unavailable."""
        copies = Worlds(self._settings)
        with copies._open as made:
            for name, world in self.live.items():
                try:
                    copies.live[name] = world.fork(folder / name, [effect for effect in undo if effect.world == name])
                    made.callback(copies.live[name].close)
                except NoCopy:
                    if not self._read_only:
                        raise
                    copies.live[name] = world
            copies._open = made.pop_all()
        self._open.callback(copies._open.close)
        return copies

    def for_reading(self) -> "Worlds":
        """A view for a caller that only reads: its forks use the world itself where no copy can be made."""
        view = Worlds(self._settings)
        view.live, view._open, view._read_only = self.live, self._open, True
        return view

    def resources(self) -> dict[str, dict[str, tuple[str, ...]]]:
        return {name: self._resources(name) for name in self.live}

    def _resources(self, name: str) -> dict[str, tuple[str, ...]]:
        found = {**self.live[name].resources()}
        if schema := self._settings[name].schema_resource:
            # With no columns, so that a mistyped one of a table's is not taken for one of these.
            found[schema] = ()
        return {t: columns for t, columns in found.items() if not self._ignore[name].hides(t, columns)}

    def unobserved(self) -> tuple[str, ...]:
        return tuple(t for name, w in self.live.items() for t in w.unobserved() if not self._ignore[name].hides(t))

    def close(self) -> None:
        self._open.close()


class SeedWatch:
    """Notices that a seed in the experiment's `folder` was written, in place of a trial's copy."""

    def __init__(self, experiment: Experiment, folder: Path) -> None:
        self._folder, self._worlds = folder, _kinds(experiment.all_worlds).values()
        self._before = self._states()

    def doubts(self) -> list[str]:
        """A message for each seed that has changed."""
        changed = [seed for seed, state in self._states().items() if state != self._before[seed]]
        return [f"the seed {seed} itself was written during the trial. {WRITES_THE_SEED}" for seed in changed]

    def _states(self) -> dict[str, object]:
        return {world.seed: world.seed_state(self._folder) for world in self._worlds if world.seed}


def _kinds(settings: Mapping[str, World]) -> Mapping[str, WorldKind]:
    """Every world is a `WorldKind`, which `experiment` cannot name because it does no I/O."""
    return cast(Mapping[str, WorldKind], settings)


@cache
def _warn(text: str) -> None:
    """Log `text` once, however many trials report it."""
    logging.getLogger(__name__).error(text)


async def restore(stack: AsyncExitStack, experiment: Experiment, environment: Environment, scratch: Path) -> Worlds:
    """Restore the `experiment`'s worlds under `scratch`, after `backup.reserve`. `stack` closes them."""
    settings, allow_remote = experiment.all_worlds, experiment.allow_remote
    making = asyncio.create_task(
        asyncio.to_thread(Worlds.restore, settings, environment, scratch, allow_remote=allow_remote)
    )
    # A thread cannot be cancelled, and what it makes must be taken down all the same.
    stack.push_async_callback(_close, making)
    try:
        return await asyncio.shield(making)
    except Busy as error:
        raise Unavailable(f"the world cannot be restored: {error}") from error


async def _close(making: asyncio.Task[Worlds]) -> None:
    await asyncio.wait([making])
    if not making.cancelled() and not making.exception():
        await asyncio.to_thread(making.result().close)
