"""Declaring, in an experiment's file, the hosts that stopped its run."""

from collections.abc import Mapping
from pathlib import Path

from faultkeep.core.meaning import Meaning
from faultkeep.evidence.results import RunResult
from faultkeep.loader.acceptance import rewrite, with_entries
from faultkeep.loader.document import read
from faultkeep.verdicts.blocked import undeclared


def undecided_hosts(result: RunResult, file: Path) -> list[str]:
    """The hosts that kept `result` from having any trial, and that a mode in `file` would decide."""
    if result.trials or not result.blocked_hosts or not file.is_file():
        return []
    data = read(file).top_level()
    blocked = undeclared(result.blocked_hosts, Meaning.among(data).waive)
    return [
        one.host for one in blocked if not (one.upstream or one.remote) and one.host not in (data.get("hosts") or ())
    ]


def declare_hosts(file: Path, modes: Mapping[str, str]) -> None:
    """Add each host to `file` with its mode, and leave the rest of its text as it is. Raises BadInput."""
    entries = {host: {"mode": mode} for host, mode in modes.items()}
    rewrite(file, lambda text: with_entries(text, file, "hosts", entries))
