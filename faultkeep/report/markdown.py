"""A run in brief, for a job's summary or a comment on a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from faultkeep.core.text import clipped, counted
from faultkeep.evidence.results import RunResult, ScenarioResult
from faultkeep.report.comparisons import pass_count
from faultkeep.report.data import RANKS, ReportData, interval_text, steps_text, trial_counts, trial_facts
from faultkeep.report.searches import print_grid
from faultkeep.report.text import captured, escaped
from faultkeep.stats.compare import Comparison
from faultkeep.stats.snapshot import title

_MOST_ROWS, _MOST_FINDINGS, _MOST_TIMELINES = 60, 10, 3
_BADGES = {"pass": "✅ PASS", "fail": "❌ FAIL", "unknown": "❔ UNKNOWN"}
# Words that no dialect of Markdown reads anything into: no link, mention, emoji, emphasis, list or formula.
_HARMLESS = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9 ,;%()'=-]|[.:](?= |$)|(?<=\d)\.(?=\d)|(?<=[a-z])_(?=[a-z]))*")


def markdown(report: ReportData) -> str:
    """GitHub's dialect. Text that is not Faultkeep's own stands in code, where a renderer leaves it alone."""
    return "\n\n".join(_blocks(report)) + "\n"


def _blocks(report: ReportData) -> Iterator[str]:
    run = report.run
    yield f"## {_BADGES[run.verdict]}: {_code(run.experiment)}"
    facts = [f"{run.passed} of {counted(run.passed + run.failed + run.unknown, 'trial')} passed"]
    facts += [f"{run.unknown} unknown"] * bool(run.unknown)
    if run.search:
        facts = [f"{counted(len(run.trials), 'trial')} chosen by {run.search}"]
    if run.controls:
        facts.append(f"{sum(one.verdict == 'pass' for one in run.controls)} of {len(run.controls)} controls passed")
    yield f"Run {_code(run.run)}: {_prose(run.reason or 'every trial passed')}. {', '.join(facts)}."
    yield _facts(report.facts)
    if report.advice:
        yield _block("".join(f"{escaped(line)}\n" for line in report.advice))
    if run.scripted_models:
        yield "> The model was scripted, so this tests the agent's code, and not a real model's choices."
    for index, finding in enumerate(report.findings[:_MOST_FINDINGS]):
        check, example = finding.check, finding.example
        aside = ", tolerated" if report.is_tolerated(finding) else ""
        yield (
            f"**{check.verdict.upper()}** {_code(check.kind)} in {trial_counts(finding)}{aside}, "
            f"e.g. {_code(example.id)}: " + _code(check.reason, 400)
        )
        if fix := report.fix(finding):
            yield f"Usual fix: {_prose(fix)}"
        if check.remedies:
            yield _block("".join(f"{escaped(remedy.line)}\n" for remedy in check.remedies))
        fresh = all(example.id != earlier.example.id for earlier in report.findings[:index])
        if fresh:
            yield _facts(trial_facts(example))
        if index < _MOST_TIMELINES and fresh and (text := steps_text(example, check)):
            yield _block(text)
    if more := report.findings[_MOST_FINDINGS:]:
        yield f"The HTML report has {counted(len(more), 'more finding')}."
    yield from _search(report) if run.search else _scenarios(report)
    yield from _notes(report.notes)
    if report.comparison:
        yield from _comparison(report.comparison)


def _facts(facts: dict[str, str]) -> str:
    return " ".join(f"{name.replace('_', ' ').capitalize()}: {_prose(value)}." for name, value in facts.items())


def _search(report: ReportData) -> Iterator[str]:
    if found := report.run.exploration:
        for one in found.findings[:_MOST_FINDINGS]:
            yield f"To reproduce {_code(one.signature.name)}:"
            yield _block(report.plan(one))
        if grid := captured(lambda out: print_grid(out, found.replace(grid=found.grid[:_MOST_ROWS]))):
            yield _block(grid)
        if found.grid[_MOST_ROWS:]:
            yield f"That is the first {_MOST_ROWS} of {len(found.grid)} steps. The HTML report has all."
    elif report.run.shrinking:
        yield _block(report.plan(report.run.shrinking))


def _scenarios(report: ReportData) -> Iterator[str]:
    run, head = report.run, ("Verdict", "Scenario", "Passed", "95% interval", "Why")
    yield from _table(head, [_row(run, one) for one in report.scenarios])
    if run.layers:
        yield "Layers: " + ", ".join(f"{name} **{layer.verdict}**" for name, layer in run.layers.items()) + "."
    if idle := [one.name for one in run.scenarios if not one.applicable]:
        yield f"Not applicable: {', '.join(map(_code, idle[:_MOST_ROWS]))}{' and more' * bool(idle[_MOST_ROWS:])}."


def _row(run: RunResult, one: ScenarioResult) -> Sequence[str]:
    failing = [_code(kind) for kind, cell in run.matrix[one.name].items() if cell.failed]
    return (
        _BADGES[one.verdict],
        _code(one.name),
        f"{one.passed}/{one.passed + one.failed + one.unknown}",
        "" if one.pass_rate is None else interval_text(one.interval),
        _prose(one.reason) + (f" ({', '.join(failing[:5])})" if failing else ""),
    )


def _comparison(result: Comparison) -> Iterator[str]:
    yield f"### Against {_code(result.baseline)}: {_BADGES[result.verdict]}"
    yield f"Compared with the baseline: {_prose(result.reason)}."
    for harm in result.new_unsafe[:_MOST_FINDINGS]:
        on = f" on {_code(harm.resource)}" if harm.resource else ""
        yield f"**New unsafe effect** in {_code(title(harm.scenario))}: {_code(harm.check)}{on}."
    rows = [
        (
            _BADGES[one.verdict],
            _code(title(one.name)),
            pass_count(one.before),
            pass_count(one.after),
            _prose(one.reason),
        )
        for one in sorted(result.scenarios, key=lambda one: RANKS[one.verdict])
    ]
    yield from _table(("Verdict", "Scenario", "Before", "After", "Why"), rows)
    left_out = [f"{counted(len(result.left_out), 'case')} could not be compared"] * bool(result.left_out)
    yield from _notes([*left_out, *result.notes])


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        lines = (head, ["---"] * len(head), *rows[:_MOST_ROWS])
        yield "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)
    if more := rows[_MOST_ROWS:]:
        yield f"And {counted(len(more), 'more scenario')}, none of them worse."


def _notes(notes: Iterable[str]) -> Iterator[str]:
    if lines := [f"- Note: {_prose(note)}" for note in notes]:
        yield "\n".join(lines)


def _prose(text: str) -> str:
    """A message of Faultkeep's, which may quote others."""
    return clipped(text, 300) if not text or _HARMLESS.fullmatch(text) else _code(text, 300)


def _code(text: str, width: int = 100) -> str:
    line = escaped(clipped(text, width)) or " "
    fence, gap = _fence(line, 1), " " * ("`" in line)
    return f"{fence}{gap}{line}{gap}{fence}"


def _block(lines: str) -> str:
    fence = _fence(lines, 3)
    return f"{fence}text\n{lines}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
