"""Lists of runs and schedules, as JSON and on a terminal."""

from collections.abc import Sequence
from datetime import datetime

from rich.console import Console

from faultkeep.core.data import Record
from faultkeep.core.text import clipped
from faultkeep.core.verdict import Verdict
from faultkeep.evidence.index import Listing, Status
from faultkeep.report.text import STYLES, badge, plain, say, table


class LastRun(Record):
    run: str
    status: Status
    verdict: Verdict | None
    reason: str


class ScheduleEntry(Record):
    """`skipped` firings came while another was going or waiting for a worker; `missed` ones, with the server down."""

    name: str
    experiment: str
    path: str
    cron: str
    timezone: str
    queue: str
    pinned: bool
    paused: bool
    next: datetime | None
    fired: int
    skipped: int
    missed: int
    last: LastRun | None


def print_schedules(out: Console, schedules: Sequence[ScheduleEntry]) -> None:
    if not schedules:
        say(out, "No schedules yet. Try: faultkeep schedule create FILE --cron '0 3 * * *'")
    for one in schedules:
        pinned = " (pinned)" if one.pinned else ""
        say(out, plain(one.name, "bold"), f"  {one.cron} ({one.timezone})  {one.path}{pinned}")
        due = "paused" if one.paused or not one.next else f"next at {one.next.astimezone():%Y-%m-%d %H:%M:%S %Z}"
        counts = [f"{count} {name}" for name in ("fired", "skipped", "missed") if (count := getattr(one, name))]
        say(out, f"  {', '.join([due, *counts])}")
        if last := one.last:
            reason = f", {clipped(last.reason, 400)}" if last.reason else ""
            say(out, f"  last: {last.run}  ", badge(last.verdict) if last.verdict else last.status, reason)


def print_runs(out: Console, runs: Sequence[Listing]) -> None:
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
