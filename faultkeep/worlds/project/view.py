"""Dividing a trial's view of the project among worlds."""

import os
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from faultkeep.core.errors import Unavailable
from faultkeep.core.step import PROJECT, Effect
from faultkeep.evidence.files import Ignored, walk
from faultkeep.evidence.home import Home
from faultkeep.experiment.spec import Experiment
from faultkeep.isolation.base import Isolation
from faultkeep.worlds.base import LiveWorld
from faultkeep.worlds.directory.contents import Contents
from faultkeep.worlds.directory.trees import Clone, Overlay, Tree, is_direct, remove
from faultkeep.worlds.directory.world import DirectoryWorld
from faultkeep.worlds.places import SIDECARS, fixed_path, overlaps, private_place, project_folder, writable_paths
from faultkeep.worlds.project.databases import Databases, world_name
from faultkeep.worlds.project.files import ProjectFiles

# A larger folder is not copied. A smaller one is, which keeps it out of reach of the settings in the folders above it.
_MOST_COPIED = 1000


@dataclass
class ViewPlan:
    """Where the declared worlds appear, by name and real path.

    One `in_place` is that part of the view. Of one that is `shown`, a copy is put there. The project's own worlds
    leave out `left_out`. `linked` are the places that the links of directory worlds lead to.
    """

    project: Path
    ignore: Sequence[str]
    left_out: list[Path]
    in_place: dict[str, Path] = field(default_factory=dict)
    shown: dict[str, Path] = field(default_factory=dict)
    linked: list[Path] = field(default_factory=list)

    @classmethod
    def of(cls, experiment: Experiment, folder: Path) -> "ViewPlan":
        assert experiment.isolation
        project, writable = project_folder(experiment, folder), writable_paths(experiment, folder)
        plan = cls(
            project,
            experiment.isolation.ignore,
            [*writable, Home.find().path.resolve(), folder.resolve() / ".faultkeep"],
        )
        seeds: list[Path] = []
        for name, world in experiment.all_worlds.items():
            if place := private_place(experiment, world, folder):
                plan.shown[name] = place
            elif place := fixed_path(world, folder):
                plan.left_out += [Path(f"{place}{suffix}") for suffix in ("", *SIDECARS)]
            elif world.seed_folder and not overlaps(seed := (folder / world.seed_folder).resolve(), seeds):
                seeds.append(seed)
                if any(map(seed.is_relative_to, writable)):
                    continue
                whole = folder.resolve().is_relative_to(seed)
                large = seed.is_relative_to(project) and any(islice(walk(seed), _MOST_COPIED, None))
                (plan.in_place if whole or large else plan.shown)[name] = seed
        plan.left_out += seeds
        return plan


class ProjectView:
    """The worlds in the view of `isolation`, laid out by `plan`. Their own files go in `folder`.

    `folders` are the declared worlds that are in place. Once all declared worlds exist, `show` completes it.
    """

    def __init__(self, plan: ViewPlan, isolation: Isolation, folder: Path, since: int = 0) -> None:
        assert isolation.view
        self.plan, self._isolation, self._view, self._folder = plan, isolation, isolation.view, folder
        self._since = since or time.time_ns()
        folder.mkdir(parents=True)
        self._trees = {name: self._tree(seed) for name, seed in plan.in_place.items()}
        self.folders: dict[str, DirectoryWorld] = {}
        self._files: ProjectFiles | None = None
        self._databases: Databases | None = None
        if plan.project not in plan.in_place.values():
            self._trees[PROJECT] = tree = self._tree(plan.project)
            self._databases = Databases(tree, isolation, folder, self._since, self._relative(plan.shown.values()))

    @property
    def worlds(self) -> dict[str, LiveWorld]:
        """Those that the experiment does not name: the files first, since a look at them finds the databases."""
        found = self._databases.worlds if self._databases else {}
        files: dict[str, LiveWorld] = {PROJECT: self._files} if self._files else {}
        return files | {world_name(path): world for path, world in found.items()}

    def restore(self, name: str, ignore: Sequence[str]) -> DirectoryWorld:
        """The declared world `name`, which is in place."""
        tree = self._trees[name]
        self.folders[name] = DirectoryWorld(tree, Contents(self._folder / name), Ignored(tree.base, ignore))
        return self.folders[name]

    def show(self, declared: Mapping[str, LiveWorld]) -> None:
        """Put the copies among the `declared` worlds in the view, and begin to observe the rest of it."""
        for name, place in sorted(self.plan.shown.items(), key=lambda item: item[1]):
            copy = Path(declared[name].location)
            if copy.is_dir():
                self.plan.linked += [(place / link).resolve() for link in declared[name].unobserved()]
            if not (copy.is_dir() and self._isolation.mount(copy, place)) and place.is_relative_to(self.plan.project):
                self._link(copy, place)
        if self._databases:
            contents, ignored = Contents(self._folder / ".contents"), Ignored(self.plan.project, self.plan.ignore)
            self._files = ProjectFiles(self._trees[PROJECT], contents, ignored, self._databases.claim, self.plan.linked)

    def location(self, name: str) -> str:
        """Where the trial's processes have the world that is named by the path `name`."""
        return str(self._view.seen / name)

    def find_databases(self) -> None:
        """Take in the databases that were written since the last look."""
        if self._files:
            self._files.touched()

    def database(self, name: str | None, sql: str = "") -> LiveWorld:
        """The database called `name`, or else the one that `sql` fits. Raises Unavailable."""
        if self._databases is None or name == PROJECT:
            raise Unavailable("a folder takes no SQL")
        return self._databases.open(os.path.normpath(name)) if name else self._databases.for_sql(sql)

    def fork(self, isolation: Isolation, folder: Path, undo: Sequence[Effect]) -> "ProjectView":
        """The same in the fresh view of `isolation`, with the latest effects `undo` taken back. `show` completes it."""
        copy = ProjectView(self.plan, isolation, folder, self._since)
        databases = self._databases.worlds if self._databases else {}
        own = {path + suffix for path in databases for suffix in ("", *SIDECARS)}
        try:
            for name, world in {**self.folders, **({PROJECT: self._files} if self._files else {})}.items():
                world.tree.copy_changes(copy._trees[name], own if name == PROJECT else ())
                world.rewind(copy._trees[name], [effect for effect in undo if effect.world == name])
            copy.folders = {name: world.on(copy._trees[name]) for name, world in self.folders.items()}
            for index, (path, database) in enumerate(databases.items()):
                start = database.copy(folder / f".{index}", [e for e in undo if e.world == world_name(path)])
                place = copy._trees[PROJECT].root / path
                for suffix in ("", *SIDECARS):
                    remove(Path(f"{place}{suffix}"))
                if start.stat().st_size:
                    place.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(start, place)
                assert copy._databases
                copy._databases.open(path, start)
        except (OSError, LookupError) as error:
            copy.close()
            raise Unavailable(f"the project cannot be copied: {error}") from error
        return copy

    def close(self) -> None:
        for world in self.worlds.values():
            world.close()

    def _tree(self, base: Path) -> Tree:
        view, inside = self._view, base.relative_to(self.plan.project)
        left_out = {str(path.relative_to(base)) for path in self.plan.left_out if path.is_relative_to(base)}
        if view.changes == view.merged:
            return Clone(view.merged / inside, base, left_out)
        return Overlay(view.merged, view.changes, self.plan.project, inside, left_out)

    def _relative(self, paths: Iterable[Path]) -> set[str]:
        return {os.path.relpath(path, self.plan.project) for path in paths}

    def _link(self, copy: Path, place: Path) -> None:
        """SQLite follows a link, and so keeps its log and journal beside the copy."""
        link = self._view.merged / place.relative_to(self.plan.project)
        if not is_direct(self._view.merged, str(place.relative_to(self.plan.project))):
            raise Unavailable(f"{place} lies in a folder that trials may not write")
        for suffix in ("", *SIDECARS):
            remove(Path(f"{link}{suffix}"))
        link.symlink_to(copy)
