"""Asking, on a terminal, what to do about the hosts that stopped a run."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from faultkeep.cli.common import tell

if TYPE_CHECKING:
    from faultkeep.evidence.results import RunResult


def asking_about_hosts(file: Path, as_json: bool, run: Callable[[bool], "RunResult"]) -> "RunResult":
    """The result of `run`. While blocked hosts stop it, ask for their modes, write those to `file` and run it again.

    `run` is told whether this is the first time.
    """
    from faultkeep.api.hosts import declare_hosts, undecided_hosts

    result = run(True)
    while can_ask(as_json) and (hosts := undecided_hosts(result, file)):
        if not (modes := ask_modes(hosts)):
            break
        declare_hosts(file, modes)
        tell(f"Added to {file}, under 'hosts'. Running it again.")
        result = run(False)
    return result


def can_ask(as_json: bool) -> bool:
    return not as_json and sys.stdin.isatty() and sys.stderr.isatty()


def ask_modes(hosts: list[str]) -> dict[str, str]:
    """A mode for each host; or nothing, if the user leaves one open."""
    from faultkeep.verdicts.blocked import MODES

    tell(f"The agent was blocked from {', '.join(hosts)}. A host can have one of these modes:")
    for mode, when in MODES.items():
        tell(f"  {mode:<7} {when}")
    modes: dict[str, str] = {}
    for host in hosts:
        while modes.get(host) not in MODES:
            tell(f"Which is {host}? Type {', '.join(MODES)}, or nothing to stop here.")
            modes[host] = sys.stdin.readline().strip().lower()
            if not modes[host]:
                return {}
    return modes
