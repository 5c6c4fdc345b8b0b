"""Comparisons, drift and rolling pass rates on a terminal."""

from collections.abc import Iterable

from rich.console import Console

from faultkeep.core.text import clipped, counted
from faultkeep.report.text import STYLES, badge, plain, say, table
from faultkeep.stats.compare import Comparison
from faultkeep.stats.drift import Drift, DriftChange
from faultkeep.stats.snapshot import Counts, LeftOut, title
from faultkeep.stats.window import Window

_MOST_CHANGES, _MOST_LEFT_OUT = 5, 8
_STATES = {"pass": "steady", "fail": "DRIFT", "unknown": "unknown", None: "none seen"}
_ALERTS = {
    "sent": "was told",
    "earlier": "was told earlier",
    "failed": "could not be told, and is tried again next time",
}


def print_comparison(out: Console, result: Comparison) -> None:
    say(out, plain(result.run, "bold"), f" against the baseline {result.baseline}")
    rows = [[plain(heading, "dim") for heading in ("scenario", "before", "after", "", "")]]
    rows += (
        [
            plain(title(one.name)),
            plain(pass_count(one.before)),
            plain(pass_count(one.after)),
            badge(one.verdict),
            plain(one.reason),
        ]
        for one in result.scenarios
    )
    if result.scenarios:
        table(out, rows)
    out.print()
    for harm in result.new_unsafe:
        what = harm.check + (f" on {harm.resource}" if harm.resource else "")
        aside = f"  ({counted(harm.trials, 'trial')}, e.g. {harm.example})"
        say(out, badge("fail"), f"  new unsafe effect in {title(harm.scenario)}: {what}", plain(aside, "dim"))
    _print_notes(out, result.left_out, result.notes)
    say(out, "verdict: ", badge(result.verdict), f", {result.reason}")
    if result.new_unsafe:
        say(out, f"next: faultkeep show {result.new_unsafe[0].example}")


def print_drift(out: Console, result: Drift) -> None:
    say(out, plain(result.run, "bold"), f" against the baseline {result.baseline}")
    for aspect in result.aspects:
        say(out, f"{aspect.name:14}", plain(_STATES[aspect.verdict], STYLES.get(aspect.verdict or "", "dim")))
        alike: dict[DriftChange, list[DriftChange]] = {}
        for change in aspect.changes:
            alike.setdefault(change.replace(scenario=None, task=None), []).append(change)
        for change, own in list(alike.items())[:_MOST_CHANGES]:
            where = "all cases together" if own[0].task is None else _case(own[0].scenario, own[0].task)
            where += f", and {counted(len(own) - 1, 'other case')}" if own[1:] else ""
            say(out, f"  {clipped(change.subject, 160)}: {change.reason}", plain(f"  ({where})", "dim"))
            for sign, text, style in (("-", change.before, "red"), ("+", change.after, "green")):
                if text and aspect.name not in {"cost", "latency", "tool_calls"}:
                    say(out, plain(f"    {sign} {text}", style))
        if len(alike) > _MOST_CHANGES:
            say(out, plain(f"  and {len(alike) - _MOST_CHANGES} more, which --json lists", "dim"))
    out.print()
    _print_notes(out, result.left_out, result.notes)
    say(out, "verdict: ", badge(result.verdict), f", {result.reason}")


def print_window(out: Console, result: Window) -> None:
    rows = [
        [
            plain(one.experiment or "any experiment"),
            plain(counted(len(one.runs), "run")),
            plain("" if one.pass_rate is None else f"{one.pass_rate:.1%}"),
            badge(one.verdict),
            plain(one.reason),
        ]
        for one in result.experiments
    ]
    table(out, rows)
    for alert in result.alerts:
        about = f" about {alert.experiment}" if alert.experiment else ""
        say(out, f"alert{about}: the {alert.to} {_ALERTS[alert.status]}", f" ({alert.error})" if alert.error else "")
    say(out, "verdict: ", badge(result.verdict))


def pass_count(counts: Counts) -> str:
    return f"{counts.passed}/{counts.counted}" + (f", {counts.unknown} unknown" if counts.unknown else "")


def _case(scenario: str | None, task: str) -> str:
    return f"{title(scenario)} on '{clipped(task, 40)}'"


def _print_notes(out: Console, left_out: list[LeftOut], notes: Iterable[str]) -> None:
    lines = [f"left out: {_case(case.scenario, case.task)}: {case.reason}" for case in left_out[:_MOST_LEFT_OUT]]
    if more := left_out[_MOST_LEFT_OUT:]:
        lines.append(f"left out: {counted(len(more), 'more case')}, which --json lists")
    for line in (*lines, *(f"note: {note}" for note in notes)):
        say(out, plain(line, "dim"))
