"""All the worlds of one trial."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Self, cast

from faultkeep.core.bulk import every_row, packed
from faultkeep.core.errors import Diverged, Unavailable
from faultkeep.core.step import PROJECT, Effect, in_project
from faultkeep.experiment.spec import Experiment
from faultkeep.experiment.worlds import World
from faultkeep.isolation.base import Isolation, View
from faultkeep.isolation.environment import Environment
from faultkeep.worlds.base import Busy, LiveWorld, NoCopy, WorldKind
from faultkeep.worlds.directory.world import DirectoryWorld
from faultkeep.worlds.ignore import IgnoreRules
from faultkeep.worlds.places import fixed_path, project_folder, shared_worlds
from faultkeep.worlds.project.view import ProjectView, ViewPlan
from faultkeep.worlds.sqlite.tables import SCHEMA

WRITES_THE_SEED = "The agent may be using the seed in place of ${world}, through a path in its code or its .env file"
# No world's name starts with a dot.
_PROJECT = ".project"


class Worlds:
    """The declared worlds by name, which are `live`, and those in the view of the `project`.

    Closing them closes their forks too, since a cancelled step never receives its fork.
    """

    def __init__(self, settings: Mapping[str, World]) -> None:
        self._settings = kinds = _kinds(settings)
        self._rules = {
            name: IgnoreRules(() if w.applies_ignore else w.ignore, w.schema_resource) for name, w in kinds.items()
        }
        self._open = ExitStack()
        self._read_only = False
        self.live: dict[str, LiveWorld] = {}
        self.project: ProjectView | None = None

    @classmethod
    def restore(
        cls,
        settings: Mapping[str, World],
        environment: Environment,
        scratch: Path,
        plan: ViewPlan | None = None,
        *,
        allow_remote: bool = False,
    ) -> Self:
        """Restore each world in `settings` under `scratch`, and lay out the view of the project by `plan`.

        The other parameters are as in `WorldKind.restore`.
        """
        worlds = cls(settings)
        with worlds._open as made:
            if plan:
                worlds.project = ProjectView(plan, environment.isolation, scratch / _PROJECT)
                made.callback(worlds.project.close)
            for name, world in worlds._settings.items():
                if worlds.project and name in worlds.project.plan.in_place:
                    worlds.live[name] = worlds.project.restore(name, world.ignore)
                else:
                    own = world.model_copy(update={"at": None}) if plan and name in plan.shown else world
                    worlds.live[name] = own.restore(name, scratch / name, environment, allow_remote=allow_remote)
                made.callback(worlds.live[name].close)
            if worlds.project:
                worlds.project.show(worlds.live)
            worlds._open = made.pop_all()
        return worlds

    @property
    def every(self) -> dict[str, LiveWorld]:
        """The declared worlds, and those that have been found in the project so far."""
        return self.live | (self.project.worlds if self.project else {})

    @property
    def placeholders(self) -> dict[str, str]:
        values = {f"worlds.{name}": world.location for name, world in self.live.items()}
        return {"world": next(iter(values.values())), **values} if values else {}

    @property
    def sampled(self) -> tuple[str, ...]:
        """The worlds that have no change log."""
        return (*(name for name, one in self._settings.items() if not one.takes_sql), *{PROJECT} & self.every.keys())

    def observe(self, *, thorough: bool = False) -> tuple[list[Effect], bool]:
        """The changes in every world, and whether all could be observed. A `thorough` call trusts no change log."""
        effects, whole, seen = [], True, set[str]()
        # A look at the project's files may find more worlds.
        while unseen := [(name, world) for name, world in self.every.items() if name not in seen]:
            name, world = unseen[0]
            seen.add(name)
            rules, facts = self._ignore(name), {"world": name}
            # Where the experiment says which worlds hold the state, another database may be the agent's own.
            if self.live and name not in self.live and name != PROJECT:
                facts["undeclared"] = "write"
            try:
                found = world.observe(thorough=thorough)
                # Each file is a thing of its own kind.
                marked = rules.mark_all(found if isinstance(world, DirectoryWorld) else packed(found))
                effects += [effect.replace(**facts) for effect in marked]
            except Busy:
                whole = False
            for pattern, meant in rules.misspelt(world.resources()).items() if thorough and name in self.live else ():
                _warn(f"'{pattern}' under 'ignore' matched nothing in the world '{name}'. Did you mean '{meant}'?")
        return effects, whole

    def skip(self) -> None:
        """Take all that has been written for the starting state."""
        if self.project:
            self.project.find_databases()
        for world in self.every.values():
            with suppress(Busy):
                world.skip()

    def redo(self, effects: Sequence[Effect]) -> None:
        """Apply recorded `effects` again, each in its own world. Raises Diverged."""
        # A database's folder is made first.
        for name in dict.fromkeys([*self.every, *(effect.world for effect in effects if in_project(effect.world))]):
            if own := [effect for effect in effects if effect.world == name]:
                try:
                    world = self.every.get(name) or self.for_sql("", name)
                except (Unavailable, Busy) as error:
                    raise Diverged(f"a recorded write cannot be put back ({error})") from error
                world.redo(list(every_row(own)))

    def location(self, name: str) -> str:
        """Where the trial's processes have the world `name`."""
        return self.live[name].location if name in self.live or not self.project else self.project.location(name)

    def for_sql(self, sql: str, name: str | None = None) -> LiveWorld:
        """The world called `name`; or the first; or the database in the project that `sql` fits. Raises Unavailable."""
        if world := self.live.get(name or next(iter(self.live), "")):
            return world
        if self.project is None:
            raise Unavailable("there is no such world, since isolation is off. Add 'world'")
        self.project.find_databases()
        return self.project.database(name, sql)

    def fork(self, folder: Path, undo: Sequence[Effect] = (), isolation: Isolation | None = None) -> "Worlds":
        """Throwaway copies under `folder`, with the latest effects `undo` taken back. Raises Unavailable.

        The project is copied into the fresh view of `isolation`.
        """
        copies, undo = Worlds(self._settings), list(every_row(undo))
        with copies._open as made:
            if self.project:
                assert isolation
                copies.project = self.project.fork(isolation, folder / _PROJECT, undo)
                made.callback(copies.project.close)
            in_place = copies.project.folders if copies.project else {}
            for name, world in self.live.items():
                try:
                    own = [effect for effect in undo if effect.world == name]
                    copies.live[name] = in_place.get(name) or world.fork(folder / name, own)
                    made.callback(copies.live[name].close)
                except NoCopy:
                    if not self._read_only:
                        raise
                    copies.live[name] = world
            if copies.project:
                copies.project.show(copies.live)
            copies._open = made.pop_all()
        self._open.callback(copies._open.close)
        return copies

    def for_reading(self) -> "Worlds":
        """A view for a caller that only reads: its forks use the world itself where no copy can be made."""
        view = Worlds(self._settings)
        view.live, view.project, view._open, view._read_only = self.live, self.project, self._open, True
        return view

    def resources(self) -> dict[str, dict[str, tuple[str, ...]]]:
        return {name: self._resources(name, world) for name, world in self.every.items()}

    def _resources(self, name: str, world: LiveWorld) -> dict[str, tuple[str, ...]]:
        found, rules = {**world.resources()}, self._ignore(name)
        if rules.schema:
            # With no columns, so that a mistyped one of a table's is not taken for one of these.
            found[rules.schema] = ()
        return {t: columns for t, columns in found.items() if not rules.hides(t, columns)}

    def unobserved(self) -> tuple[str, ...]:
        return tuple(t for name, w in self.every.items() for t in w.unobserved() if not self._ignore(name).hides(t))

    def close(self) -> None:
        self._open.close()

    def _ignore(self, name: str) -> IgnoreRules:
        if name not in self._rules and self.project:
            is_database = name != PROJECT
            self._rules[name] = IgnoreRules(self.project.plan.ignore, SCHEMA) if is_database else IgnoreRules((), None)
        return self._rules[name]


class SeedWatch:
    """Notices writes that missed a world: to its seed in the experiment's `folder`, or to a log in the `view`."""

    def __init__(self, experiment: Experiment, folder: Path, view: View | None) -> None:
        self._real = folder if view else None
        self._logs: dict[Path, Path] = {}
        if view:
            project = project_folder(experiment, folder)
            for path in filter(None, (fixed_path(world, folder) for world in shared_worlds(experiment, folder))):
                if (log := Path(f"{path.resolve()}-wal")).is_relative_to(project):
                    self._logs[log] = view.changes / log.relative_to(project)
            folder = view.merged / folder.resolve().relative_to(project)
        self._folder, self._worlds = folder, _kinds(experiment.all_worlds).values()
        self._before = self._states()

    def doubts(self) -> list[str]:
        """A message for each seed that has changed, and for each real database of which the trial has its own log."""
        changed = [seed for seed, state in self._states().items() if state != self._before[seed]]
        for world in self._worlds:
            if world.seed in changed and self._real and world.seed_is_intact(self._real, self._folder):
                changed.remove(world.seed)
        found = [f"the seed {seed} itself was written during the trial. {WRITES_THE_SEED}" for seed in changed]
        for real, own in self._logs.items():
            if own.is_file() and own.stat().st_size and not (real.exists() and real.samefile(own)):
                advice = "Move the database to a folder of its own, as in at: data/app.db"
                found.append(f"writes may have stayed in the trial's own copy of {real.name}, unseen. {advice}")
        return found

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

    def make() -> Worlds:
        try:
            plan = ViewPlan.of(experiment, environment.folder) if environment.isolation.view else None
            return Worlds.restore(settings, environment, scratch, plan, allow_remote=allow_remote)
        except OSError as error:
            raise Unavailable(f"the world cannot be restored: {error}") from error

    making = asyncio.create_task(asyncio.to_thread(make))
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
