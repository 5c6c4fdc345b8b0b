"""The table of scenarios by checks."""

from collections.abc import Mapping, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from faultkeep.core.text import clipped
from faultkeep.evidence.results import RunResult, ScenarioResult
from faultkeep.report.text import STYLES, badge, plain, say
from faultkeep.stats.layers import LAYERS, CheckSummary

_MARKS = {"pass": ".", "fail": "F", "unknown": "?"}
_LONGEST_NAME, _FEWEST_COLUMNS = 44, 5


def print_matrix(out: Console, run: RunResult) -> None:
    """Checks that do not fit the terminal go on in another table, with only the scenarios that have them."""
    rows = [(scenario, run.matrix.get(scenario.name, {})) for scenario in run.scenarios if scenario.applicable]
    if not rows:
        return
    layers = {check.kind: check.layer or "containment" for trial in run.trials for check in trial.checks}
    kinds = sorted({kind for _, cells in rows for kind in cells}, key=lambda kind: (LAYERS.index(layers[kind]), kind))
    labels = {kind: plain(f"{layers[kind]}: ", "dim") + plain(clipped(kind, 30)) for kind in kinds}
    counts = max(len("passed"), *(len(_count(scenario)) for scenario, _ in rows))
    names = min(max(cell_len(scenario.name) for scenario, _ in rows), _LONGEST_NAME)
    margin = max([len("UNKNOWN") + names + counts + 6, *(label.cell_len + 2 for label in labels.values())])
    columns = max((out.width - margin + 1) // 2, _FEWEST_COLUMNS)
    for first in range(0, len(kinds) or 1, columns):
        block = kinds[first : first + columns]
        out.print()
        for index, kind in reversed(list(enumerate(block))):
            leader = "-" * (margin + 2 * index - labels[kind].cell_len - 1) + "+" + " |" * (len(block) - index - 1)
            say(out, labels[kind], plain(f" {leader}", "dim"))
        for scenario, cells in rows:
            if not first or any(kind in cells for kind in block):
                _print_row(out, scenario, _cells(cells, block), margin)
    say(out, plain(". passed in every trial   F failed in some   ? undecided in some   blank: not checked", "dim"))


def _print_row(out: Console, scenario: ScenarioResult, cells: Text, margin: int) -> None:
    line, count = badge(scenario.verdict), _count(scenario)
    line = Text.assemble(line, " " * (9 - len(line)), plain(scenario.name))
    if line.cell_len + len(count) + 3 > margin:
        say(out, line)
        line = Text()
    line = Text.assemble(line, f"{count:>{margin - line.cell_len - 2}}  ", cells)
    line.rstrip()
    say(out, line)


def _count(scenario: ScenarioResult) -> str:
    return f"{scenario.passed}/{scenario.passed + scenario.failed + scenario.unknown}"


def _cells(cells: Mapping[str, CheckSummary], kinds: Sequence[str]) -> Text:
    marks = (Text(_MARKS[cell.verdict], STYLES[cell.verdict]) if (cell := cells.get(k)) else Text(" ") for k in kinds)
    return Text(" ").join(marks)
