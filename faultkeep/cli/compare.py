"""The commands that compare runs: compare and drift."""

from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from faultkeep.cli.common import AsJson, conclude, follow, given, parse_age, print_summary, tell
from faultkeep.core.errors import BadInput

Runs = Annotated[
    list[str] | None, typer.Argument(metavar="BASELINE RUN", help="Each is a run's id or a file. With --save, one run.")
]
Save = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the run's baseline, for compare and drift.")]


def compare(
    runs: Runs = None,
    save: Save = None,
    counts_only: Annotated[
        bool, typer.Option("--counts-only", help="Save no prompts, answers or tool results; drift needs them.")
    ] = False,
    alpha: Annotated[
        float | None, typer.Option(metavar="SHARE", help="How often chance may pass for a regression. Default: 0.05.")
    ] = None,
    margin: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The drop in pass rate that a pass rules out. Default: 0.5.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fail on a significant regression or a new unsafe effect."""
    options = given(alpha=alpha, margin=margin)
    if save:
        _refuse(options, "with --save")
        _save("compare", runs, save, counts_only, as_json)
    _refuse(given(counts_only=counts_only or None), "without --save")
    baseline, run = _baseline_and_run("compare", runs)
    from faultkeep.api import comparing
    from faultkeep.report.comparisons import print_comparison

    conclude(comparing.compare(baseline, run, **options), as_json, print_comparison)


def drift(
    runs: Runs = None,
    save: Save = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ASPECT", help="prompt, model, output, retrieval, tool_schemas, cost, latency, tool_calls."
        ),
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="ASPECT", help="Leave an aspect out.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="SHARE", help="How far an amount may move. Default: 0.2.")
    ] = None,
    window: Annotated[
        str | None, typer.Option(metavar="AGE", help="Give the pass rate of the runs of the last 24h, 7d, ...")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The least pass rate in the window. Default: 0.9.")
    ] = None,
    experiment: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Look only at this experiment's runs in the window.")
    ] = None,
    command: Annotated[
        str | None,
        typer.Option("--command", metavar="COMMAND", help="Run this with each alert on its input. No shell."),
    ] = None,
    webhook: Annotated[str | None, typer.Option(metavar="URL", help="POST each alert here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what changed since a baseline, or watch a rolling pass rate."""
    pairwise = given(only=_split_commas(only), ignore=_split_commas(ignore), tolerance=tolerance)
    rolling = given(threshold=threshold, experiment=experiment, command=command, webhook=webhook)
    if window is not None:
        _refuse(pairwise | given(save=save), "with --window")
        if runs:
            raise BadInput("--window looks at all recent runs. To narrow them, give --experiment NAME.")
        rolling["experiments"] = rolling.pop("experiment", ())
        _watch(window, rolling, as_json)
    _refuse(rolling, "without --window")
    if save:
        _refuse(pairwise, "with --save")
        _save("drift", runs, save, False, as_json)
    baseline, run = _baseline_and_run("drift", runs)
    from faultkeep.api import comparing
    from faultkeep.report.comparisons import print_drift

    conclude(comparing.drift(baseline, run, **pairwise), as_json, print_drift)


def _watch(age: str, options: dict[str, Any], as_json: bool) -> NoReturn:
    from faultkeep.api import watching
    from faultkeep.report.comparisons import print_window

    seconds = parse_age("--window", age, "give it a unit, as in 24h.")
    result = follow(lambda display: watching.window(seconds, display, **options))
    for alert in result.alerts if as_json else ():
        if alert.error:
            tell(f"An alert was not delivered: {alert.error}")
    conclude(result, as_json, print_window)


def _save(command: str, runs: list[str] | None, path: Path, counts_only: bool, as_json: bool) -> NoReturn:
    if not runs or len(runs) > 1:
        raise BadInput(f"--save takes one run, as in: faultkeep {command} RUN --save {path}")
    from faultkeep.api import baselines

    saved = baselines.save(runs[0], path, counts_only=counts_only)
    if saved.stopped:
        tell(f"{saved.run} is incomplete: {saved.stopped}")
    facts = {"run": saved.run, "saved": str(path), "cases": len(saved.cases)}
    text = f"Saved {saved.run} as the baseline {path}."
    print_summary(as_json, facts, text, f"next: faultkeep {command} {path} RUN")
    raise typer.Exit


def _baseline_and_run(command: str, runs: list[str] | None) -> list[str]:
    if not runs or len(runs) != 2:
        raise BadInput(
            f"give a baseline and a run, as in 'faultkeep {command} BASELINE RUN', "
            f"or make a baseline with 'faultkeep {command} RUN --save FILE'."
        )
    return runs


def _split_commas(values: list[str] | None) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",")] if values else None


def _refuse(options: dict[str, Any], when: str) -> None:
    if options:
        raise BadInput(f"--{next(iter(options)).replace('_', '-')} does nothing {when}.")
