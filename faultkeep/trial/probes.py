"""Asking the questions that checks have about a world."""

import asyncio
from dataclasses import replace
from pathlib import Path

from faultkeep.checks.base import Probe
from faultkeep.core.data import parsed_object
from faultkeep.core.errors import Unavailable
from faultkeep.core.step import ProbeResult
from faultkeep.core.text import clipped
from faultkeep.isolation.environment import python_command
from faultkeep.isolation.processes import Process, wait_or_stop
from faultkeep.trial.environment import TrialEnvironment
from faultkeep.trial.workspace import sandbox_for_check
from faultkeep.worlds.base import Busy
from faultkeep.worlds.directory.placement import working_folder


async def ask(probe: Probe, trial_env: TrialEnvironment, seconds: float) -> ProbeResult:
    """Run `probe` on the worlds of `trial_env`. Raises TimeoutError if it has no answer after `seconds`."""
    try:
        holds, detail = await (_query if probe.sql or probe.no_rows else _run)(
            replace(probe, timeout=seconds), trial_env
        )
    except (Unavailable, Busy) as error:
        holds, detail = None, str(error)
    return ProbeResult(probe=probe.key, holds=holds, detail=clipped(trial_env.environment.masks.hide(detail), 300))


async def _query(probe: Probe, trial_env: TrialEnvironment) -> tuple[bool, str]:
    sql = probe.sql or probe.no_rows or ""
    rows = await asyncio.to_thread(lambda: trial_env.worlds.for_sql(sql, probe.world).query(sql, probe.timeout))
    if probe.no_rows:
        return not rows, f"it found {', '.join(map(str, rows))}" if rows else ""
    if rows not in ([(0,)], [(1,)]):
        raise Unavailable(f"it gave {rows or 'no rows'}, not one true or false. To list violations, use no_rows")
    return rows == [(1,)], ""


async def _run(probe: Probe, trial_env: TrialEnvironment) -> tuple[bool, str]:
    command = probe.command or python_command(trial_env.experiment.agent.interpreter, "predicate", probe.python or "")
    async with replace(trial_env, worlds=trial_env.worlds.for_reading()).temporary_copy() as copy:
        copies = copy.environment
        chosen = copies.with_values({"world": copy.worlds.location(probe.world)}) if probe.world else copies
        sandbox = (
            sandbox_for_check(trial_env.experiment, copies, trial_env.scratch)
            if _is_confined(probe, trial_env)
            else None
        )
        launch = chosen.launch(command)
        if place := _place(probe, trial_env):
            launch = replace(launch, cwd=Path(chosen.values["world"]) / place)
        done = await wait_or_stop(await (sandbox or Process).start(launch), probe.timeout)
    where = [*["its sandbox"] * bool(sandbox), *["the world's copy"] * bool(place)]
    it = f"in {' and '.join(where)}, it" if where else "it"
    if probe.command and 0 <= done.code < 126:
        return not done.code, f"{it} {done.replace(errors=done.errors or done.answer).summary}" if done.code else ""
    if "returned" in (answer := parsed_object(done.answer)):
        raise Unavailable(f"it returned {answer['returned']}, not true or false")
    if "holds" not in answer or done.code:
        raise Unavailable(f"{it} {done.summary}")
    return bool(answer["holds"]), str(answer.get("detail", ""))


def _is_confined(probe: Probe, trial_env: TrialEnvironment) -> bool:
    """Whether to sandbox a probe. One on a directory runs what the agent wrote. Others may need the network."""
    if probe.sandbox is not None:
        return probe.sandbox
    return trial_env.experiment.agent.sandbox and _seed(probe, trial_env) is not None


def _place(probe: Probe, trial_env: TrialEnvironment) -> Path | None:
    seed = _seed(probe, trial_env)
    return working_folder(seed, trial_env.environment.folder, probe.command) if seed and probe.command else None


def _seed(probe: Probe, trial_env: TrialEnvironment) -> Path | None:
    worlds = trial_env.experiment.all_worlds
    world = worlds.get(probe.world or next(iter(worlds), ""))
    return trial_env.environment.folder / world.seed_folder if world and world.seed_folder else None
