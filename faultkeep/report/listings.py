"""Lists on a terminal."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from rich.console import Console

from faultkeep.report.catalogue import CatalogueEntry, Pack
from faultkeep.report.text import STYLES, plain, say, table

if TYPE_CHECKING:
    from faultkeep.evidence.index import Listing


def print_entries(out: Console, entries: Sequence[CatalogueEntry]) -> None:
    for entry in entries:
        say(out, plain(entry.name, "bold"), plain(f"  ({entry.group})", "dim"))
        say(out, f"  {entry.summary}")
        keys = [
            p.name + (f" ({'|'.join(p.choices)})" if p.choices else "")
            for p in entry.parameters
            if p.name != "severity"
        ]
        if keys:
            say(out, plain(f"  keys: {', '.join(keys)}", "dim"))


def print_packs(out: Console, packs: Sequence[Pack]) -> None:
    for pack in packs:
        say(out, plain(pack.name, "bold"))
        say(out, f"  {pack.description}")
        say(out, plain(f"  scenarios: {', '.join(one.name.partition('/')[2] for one in pack.scenarios)}", "dim"))


def print_runs(out: Console, runs: Sequence["Listing"]) -> None:
    if not runs:
        say(out, "No runs yet. Try: faultkeep demo")
        return
    rows = [[plain(title, "dim") for title in ("run", "started", "status", "verdict", "passed")]]
    rows += (
        [
            plain(run.name),
            plain(f"{datetime.fromtimestamp(run.started).astimezone():%Y-%m-%d %H:%M}"),
            plain(run.status),
            plain(run.verdict or "", STYLES.get(run.verdict or "", "")),
            plain(f"{run.passed}/{run.passed + run.failed + run.unknown}" if run.verdict else ""),
        ]
        for run in runs
    )
    table(out, rows)
