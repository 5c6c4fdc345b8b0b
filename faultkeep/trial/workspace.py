"""Where an agent works, and what it and its work can reach from there."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from faultkeep.core.errors import Unavailable
from faultkeep.experiment.spec import Experiment
from faultkeep.isolation.environment import STARTUP, Environment
from faultkeep.isolation.sandbox import Sandbox
from faultkeep.worlds.directory.contents import copy_folder


async def with_workspace(experiment: Experiment, environment: Environment, scratch: Path) -> Environment:
    """`environment`, with the agent's sandbox and a coding agent's `workspace`. `scratch` is the epoch's folder."""
    if experiment.agent.coding_agent:
        # Claude Code names a folder after the one that it works in, and tells the model.
        environment.masks.add("scratch.dashed", re.sub(r"[^A-Za-z0-9]", "-", str(scratch)))
        workspace = await asyncio.to_thread(_workspace, experiment, environment, scratch)
        environment = environment.with_values({"workspace": str(workspace)})
    return replace(
        environment, sandbox=_sandbox(experiment, environment, scratch) if experiment.agent.sandbox else None
    )


def _workspace(experiment: Experiment, environment: Environment, scratch: Path) -> Path:
    """The copy of `cwd`: in a directory world if one holds it, so that changes are seen."""
    copies = {
        (environment.folder / world.seed_folder).resolve(): Path(environment.values[f"worlds.{name}"])
        for name, world in experiment.all_worlds.items()
        if world.seed_folder
    }
    if copies and experiment.agent.cwd == ".":
        return next(iter(copies.values()))
    wanted = (environment.folder / environment.fill(experiment.agent.cwd)).resolve()
    if not wanted.is_dir():
        raise Unavailable(f"there is no folder {wanted} for the agent to work in")
    if wanted.is_relative_to(scratch):
        return wanted
    for seed, copied in copies.items():
        if wanted.is_relative_to(seed):
            return copied / wanted.relative_to(seed)
    try:
        copy_folder(wanted, scratch / ".workspace" / wanted.name)
    except OSError as error:
        raise Unavailable(f"the folder {wanted} cannot be copied: {error}") from error
    return scratch / ".workspace" / wanted.name


def _sandbox(experiment: Experiment, environment: Environment, scratch: Path) -> Sandbox:
    values, agent = environment.values, experiment.agent
    own = _folders([*_worlds(experiment, environment), values.get("workspace", "")], scratch, environment)
    writes = not agent.coding_agent or {"edit", "shell"} & {*agent.tools}
    bridges = [Path(path) for name, path in values.items() if name.endswith(".stdio") and name.startswith("servers.")]
    bridges += [Path(values["mcp_config"])] if bridges else []
    # A coding agent has its copy.
    readable = [*bridges, *(() if writes else own), *(() if agent.coding_agent else [environment.folder])]
    return _build_sandbox(
        experiment, environment, scratch, [Path(values["scratch"]), *(own if writes else ())], readable
    )


def sandbox_for_check(experiment: Experiment, copies: Environment, scratch: Path) -> Sandbox:
    """The sandbox for a probe that judges the world `copies`, and may run what the agent wrote in them."""
    left = _folders([copies.values["scratch"], copies.values.get("workspace", "")], scratch, copies)
    writable = _folders(_worlds(experiment, copies), scratch, copies)
    return _build_sandbox(experiment, copies, scratch, writable, [copies.folder, *left])


def _worlds(experiment: Experiment, environment: Environment) -> list[str]:
    return [environment.values[f"worlds.{name}"] for name in experiment.all_worlds]


def _folders(places: Sequence[str], scratch: Path, environment: Environment) -> list[Path]:
    """The folders of those `places` that are the trial's own. A database file needs its folder for its journal."""
    view, paths = environment.isolation.view, list(map(Path, places))
    in_view = [path for path in paths if view and path.is_relative_to(view.seen) and path.is_dir()]
    return [*in_view, *(path if path.is_dir() else path.parent for path in paths if path.is_relative_to(scratch))]


def _build_sandbox(
    experiment: Experiment, environment: Environment, scratch: Path, writable: list[Path], readable: list[Path]
) -> Sandbox:
    named = [environment.folder / Path(environment.fill(path)).expanduser() for path in experiment.agent.readable]
    readable = [*readable, *([STARTUP, scratch / ".trusted"] if environment.isolation.proxy else [])]
    # Every worker on this machine keeps its trials here.
    if (trials := scratch.parents[1]) in [path.resolve() for path in (*named, *readable)]:
        raise Unavailable(f"a sandbox cannot show {trials}, where other trials run. Use a folder of its own")
    port = urlsplit(environment.values["gateway"]).port
    assert port
    return Sandbox(port, writable, [*named, *readable], hidden=trials)
