"""Starting an agent with the launcher that wraps its functions, and reading what that reports."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from faultkeep.core.data import JsonObject, parsed_object
from faultkeep.core.evidence import Gap
from faultkeep.core.text import suggestion
from faultkeep.experiment.agent import Agent
from faultkeep.instrument import launcher, temporal
from faultkeep.isolation.processes import Launch

_STARTUP = str(Path(launcher.__file__).with_name("startup"))
NOT_STARTED = (
    "Faultkeep could not load itself into the agent's Python. "
    "Start that without -I, -E and -S, and add to PYTHONPATH rather than replace it"
)


def with_launcher(launch: Launch, agent: Agent) -> Launch:
    """`launch`, with the variables that start the launcher if `agent` needs it."""
    if not (agent.wrap or agent.temporal or launcher.TRACE in agent.env):
        return launch
    path = os.pathsep.join(filter(None, [_STARTUP, launch.env.get("PYTHONPATH")]))
    own = {
        launcher.WRAP: json.dumps(agent.wrap),
        "PYTHONPATH": path,
        **({temporal.ENABLED: "1"} if agent.temporal else {}),
    }
    return replace(launch, env={**launch.env, **own})


def read_report(scratch: str) -> list[JsonObject]:
    """What the launcher has reported in a trial's `scratch` folder. Empty if it never started."""
    report = Path(scratch, launcher.REPORT)
    return list(map(parsed_object, report.read_bytes().splitlines())) if report.is_file() else []


def watch_scratch(scratch: str) -> Callable[[], bool]:
    """A function that tells whether a file has since been made or removed in `scratch`, the launcher's report aside."""
    Path(scratch, launcher.REPORT).touch()
    before = os.stat(scratch).st_mtime_ns
    return lambda: not os.path.isdir(scratch) or os.stat(scratch).st_mtime_ns != before


def unwrapped(agent: Agent, report: Sequence[JsonObject], *, control: bool) -> Iterator[Gap]:
    """A gap for each function in the `wrap` of an `agent` that ran to its end, if the `report` shows no match.

    Under a fault the agent may well stop before it imports a module, so only a `control` must import them all.
    """
    for target in agent.wrap:
        module, _, name = target.rpartition(":")
        loads = [line for line in report if target in line.get("loaded", ())]
        if any(line["loaded"][target] for line in loads):
            continue
        if loads:
            why = f"{module} defines no function '{name}' that returns. {suggestion(name, loads[0]['functions'])}"
        elif not (report or agent.python):
            why = NOT_STARTED
        elif control:
            why = f"the agent never imported a module '{module}'. Name the module as the agent imports it"
        else:
            continue
        yield Gap(kind="unobserved", name=target, reason=f"{target} was not wrapped: {why.rstrip('. ')}")
