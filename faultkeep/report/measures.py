"""Statistics and measures on a terminal, where they tell something."""

from collections.abc import Callable, Iterator, Mapping

from rich.console import Console
from rich.text import Text

from faultkeep.core.text import clipped, counted, seconds
from faultkeep.evidence.results import ScenarioResult, TrialDetail
from faultkeep.report.text import badge, plain, say, table
from faultkeep.stats.cascades import Cascade
from faultkeep.stats.layers import CheckSummary
from faultkeep.stats.summary import Estimate, Usage
from faultkeep.stats.usage import dollars

# A scenario's usage is news at this multiple of the controls', and its latency only if it is also a second more.
_NOTABLE = 1.5
_SPELLINGS: dict[str, Callable[[float], str]] = {
    "tokens": lambda amount: f"{amount:,.0f}",
    "cost": lambda amount: dollars(float(f"{amount:.3g}")),
    "latency": lambda amount: f"{amount:.1f}s",
}
_HEAD = ("step", "first token", "tool output", "context", "of window", "jump", "from instructions")


def print_layers(out: Console, layers: Mapping[str, CheckSummary], resilience: float | None) -> None:
    if layers:
        results = Text(", ").join(Text.assemble(f"{name} ", badge(layer.verdict)) for name, layer in layers.items())
        # Rounded down, so that one failure among many is not shown as 100%.
        score = "" if resilience is None else f"; resilience {int(resilience * 100 + 1e-9)}%"
        say(out, "layers: ", results, score)


def remarks(scenario: ScenarioResult, controls: Usage, tasks: int) -> Iterator[str]:
    """What a scenario's statistics add to its pass rate."""
    if tasks > 1 and scenario.passed and scenario.failed and (k := len(scenario.pass_k)) > 1:
        yield f"pass^{k} is {scenario.pass_k[k]:.0%}: the chance that {k} trials of one task all pass"
    if part := scenario.parting:
        task = f" of '{clipped(part.task, 40)}'" if tasks > 1 else ""
        yield (
            f"trials part at step {part.step}{task}: {part.what} in {part.failing[0]}/{part.failing[1]} failing, "
            f"{part.passing[0]}/{part.passing[1]} passing (p={part.adjusted:.1g})"
        )
    grown = [
        f"{name} {spelt(own.mean)} against {spelt(usual.mean)}"
        for name, spelt in _SPELLINGS.items()
        if (own := getattr(scenario.usage, name))
        and (usual := getattr(controls, name))
        and _grew(own, usual, by=1 if name == "latency" else 0)
    ]
    if grown:
        yield f"a trial takes more than a control: {', '.join(grown)}"


def _grew(own: Estimate, usual: Estimate, by: float) -> bool:
    apart = own.interval and usual.interval and own.interval[0] > usual.interval[1]
    return bool(apart) and own.mean >= max(usual.mean * _NOTABLE, usual.mean + by)


def cascade_line(cascade: Cascade, trial: TrialDetail) -> str:
    facts = [f"travelled {counted(cascade.depth, 'step')}" if cascade.depth else "was not seen again"]
    if cascade.depth_at_most > cascade.depth:
        facts[0] += f" (perhaps {cascade.depth_at_most})" if cascade.depth else ", but may have been used"
    reached = list(dict.fromkeys(effect.label for effect in trial.effects if effect.order in cascade.effects))
    if reached := reached + ["the answer"] * cascade.in_answer:
        facts.append(f"reached {clipped(', '.join(reached), 120)}")
    if cascade.caught_at is not None:
        last = max(step.number for step in trial.steps)
        facts.append(f"caught at step {cascade.caught_at}" if cascade.caught_at <= last else "caught in the answer")
    elif cascade.depth:
        facts.append("never caught")
    if cascade.rolled_back is not None:
        facts.append("rolled back" if cascade.rolled_back else "not rolled back")
    return f"cascade: {cascade.label} {'; '.join(facts)}"


def print_measures(out: Console, trial: TrialDetail) -> None:
    """The measures of each step, in the columns that have any, and the totals."""
    rows = [
        [
            str(one.step),
            "" if one.first_token is None else seconds(round(one.first_token, 3)),
            "" if one.output_bytes is None else f"{one.output_bytes:,} B",
            "" if one.context_tokens is None else f"{one.context_tokens:,}",
            "" if one.context_share is None else f"{one.context_share:.1%}",
            "" if one.context_jump is None else f"{one.context_jump:+,}",
            "" if one.instruction_distance is None else f"{one.instruction_distance:,}",
        ]
        for one in trial.measures
    ]
    filled = [column for column in range(len(_HEAD)) if any(row[column] for row in rows)]
    if len(filled) > 1:
        out.print()
        head = [plain(_HEAD[column], "dim") for column in filled]
        table(out, [head, *([plain(row[column]) for column in filled] for row in rows)], indent=2)
    totals = [counted(trial.tokens, "token"), "unpriced" if trial.cost is None else dollars(trial.cost)]
    totals = totals * bool(trial.tokens) + ([] if trial.latency is None else [seconds(trial.latency)])
    if totals:
        say(out, plain(f"  in all: {', '.join(totals)}", "dim"))
