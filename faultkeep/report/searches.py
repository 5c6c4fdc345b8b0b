"""The results of `explore` and `shrink` on a terminal."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from faultkeep.core.data import Json
from faultkeep.core.text import clipped, counted
from faultkeep.payloads.search import Cell, Discovery, Exploration, Plan, Shrinking, State
from faultkeep.report.text import plain, say
from faultkeep.search.checks import as_explored

_MARKS: dict[State, tuple[str, str, str]] = {
    "broke": ("F", "bold red", "broke"),
    "held": (".", "green", "held"),
    "gave_up": ("g", "cyan", "gave up, with no harm"),
    "unknown": ("?", "yellow", "undecided"),
    "idle": ("o", "dim", "nothing to change"),
    "not_tried": ("-", "dim", "not tried"),
}
_LABEL_WIDTH, _MOST_OTHERS = 44, 4
_BARE = re.compile(r"(?!(?:true|false|null|yes|no|on|off|y|n)$)[a-z_]\w*", re.ASCII | re.IGNORECASE)


def plan_lines(plan: Plan, checks: Sequence[Json] = (), name: str = "") -> list[str]:
    """YAML for the top level of an experiment file. With `checks` it is a scenario, whose checks join the file's."""
    if checks:
        scenario = [*plan_lines(plan), f"checks: {_flow(list(checks))}"]
        return ["scenarios:", f"  {_flow(name or checks[0])}:", *(f"    {line}" for line in scenario)]
    return ["faults:", *(f"  - {_flow(rule)}" for rule in plan)] if plan else ["faults: []"]


def finding_lines(finding: Discovery) -> list[str]:
    """What to paste into an experiment, for a run that shows the `finding`."""
    return plan_lines(finding.faults, [*map(as_explored, finding.checks)], finding.signature.check)


def print_plan(out: Console, lines: Sequence[str]) -> None:
    for line in lines:
        say(out, plain(line, "cyan"))


def print_grid(out: Console, found: Exploration) -> None:
    """Faults that were tried nowhere get no column."""
    cells = [(name, cell) for row in found.grid for name, cell in row.cells.items()]
    tried = {name for name, cell in cells if cell.trials and cell.state != "not_tried"}
    columns = [name for name in found.columns if name in tried]
    if not columns:
        return
    tasks = len({row.task for row in found.grid}) > 1
    labels = [
        f"{f'task {row.task + 1} ' if tasks else ''}{row.step:>3} {'w' if row.writes else ' '} "
        + clipped(row.label, _LABEL_WIDTH)
        for row in found.grid
    ]
    width = max(map(len, [*labels, *columns])) + 2
    for index in reversed(range(len(columns))):
        lead = f"{columns[index]} ".ljust(width + 2 * index, "-")
        say(out, plain(f"{lead}+{' |' * (len(columns) - index - 1)}", "dim"))
    for label, row in zip(labels, found.grid, strict=True):
        line = Text(" ").join(_mark(row.cells.get(name)) for name in columns)
        line.rstrip()
        say(out, label.ljust(width) if line else label, line)
    states = Counter(cell.state for _, cell in cells)
    key = [f"{mark} {words} ({states[state]})" for state, (mark, _, words) in _MARKS.items() if states[state]]
    say(out, plain("   ".join([*key, "blank: does not fit", "w: writes"]), "dim"))
    if unused := [name for name in found.columns if name not in columns]:
        say(out, plain(f"not tried anywhere: {', '.join(unused)}", "dim"))
    if pairs := Counter(pair.state for pair in found.pairs):
        counts = [f"{pairs[state]} {words}" for state, (_, _, words) in _MARKS.items() if pairs[state]]
        say(out, f"follow-ups, aimed at how it recovers: {'; '.join(counts)}")


def print_confirmation(out: Console, finding: Discovery) -> None:
    """Print how well a finding's plan reproduces it, and then the plan."""
    rate = f"{finding.reproduced} of {counted(finding.repeats, 'trial')} from the start failed so"
    unconfirmed = rate if finding.repeats else "no trial from the start was decided"
    say(out, f"  confirmed: {rate}" if finding.confirmed else f"  not confirmed: {unconfirmed}")
    if others := finding.others:
        more = f"; and {len(others) - _MOST_OTHERS} more" if len(others) > _MOST_OTHERS else ""
        say(out, plain(f"  also under {'; '.join(others[:_MOST_OTHERS])}{more}", "dim"))
    print_plan(out, finding_lines(finding))


def exploration_notes(found: Exploration) -> list[str]:
    cells = [*(cell for row in found.grid for cell in row.cells.values()), *found.pairs]
    notes = [f"judged by {', '.join(found.checks)}."]
    if quiet := [cell for cell in cells if cell.state == "gave_up"]:
        notes.append(
            f"{counted(len(quiet), 'plan')}, follow-ups included, made the agent crash or leave the task undone, "
            f"e.g. {quiet[0].trials[0]}. --strict fails that."
        )
    if shared := sum(count > 1 for count in Counter(trial for cell in cells for trial in cell.trials).values()):
        notes.append(f"{counted(shared, 'trial')} tried several plans at once, at steps where the agent retries.")
    if found.forked:
        notes.append(f"{found.replayed_calls} of {found.model_calls} model calls were answered from the record.")
    elif found.forked is not None:
        notes.append(
            "the agent cannot be forked: it never asks its model just what it had, or its provider keeps the "
            "conversation. Each trial paid for every call."
        )
    if found.budget_ran_out:
        untried = counted(sum(cell.state == "not_tried" for cell in cells), "plan")
        notes.append(f"the budget of {counted(found.budget, 'trial')} ran out with {untried} left. Raise --budget.")
    return notes


def print_shrinking(out: Console, found: Shrinking, *, stopped: bool) -> None:
    say(out, f"{counted(len(found.original), 'fault')} of {found.source} shrank to {len(found.faults)}:")
    print_plan(out, plan_lines(found.faults))
    if found.reproduction_rate is None:
        say(out, "reproduction rate: not measured")
    else:
        low, high = found.interval
        share = (
            f"{found.reproduced} of {counted(found.repeats, 'fresh trial')}, 95% interval {low * 100:.0f}-{high:.0%}"
        )
        say(out, f"reproduction rate: {found.reproduction_rate:.0%} ({share})")
    if not found.faults:
        say(out, "The agent fails in this way with no fault at all.")
    elif found.budget_ran_out:
        say(out, f"The budget of {counted(found.budget, 'trial')} ran out before every simpler plan was ruled out.")
    elif not stopped:
        say(out, "The budget did not run out. No simpler plan that was tried failed in this way; another still might.")


def _mark(cell: Cell | None) -> Text:
    return Text(*_MARKS[cell.state][:2]) if cell else Text(" ")


def _flow(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str) and _BARE.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=isinstance(value, str) and not value.isprintable())
