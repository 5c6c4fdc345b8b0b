"""The commands that find and reduce failures."""

from collections.abc import Callable
from typing import Annotated

import typer

from faultkeep.cli.output import AsJson, reported
from faultkeep.cli.runs import File, RunId, Seed, conclude
from faultkeep.search.budgets import EXPLORE_BUDGET, SHRINK_BUDGET

Budget = Annotated[int, typer.Option(metavar="N", help="The most trials to run, besides the controls.")]


def explore(
    file: File,
    budget: Budget = EXPLORE_BUDGET,
    faults: Annotated[
        list[str] | None,
        typer.Option("--fault", metavar="KIND", help="Try only this fault, or 'all'. It can be repeated."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail an agent that gives up, even openly.")] = False,
    run_id: RunId = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Find the faults that break an agent. The file needs no faults and no checks."""
    with reported(as_json):
        from faultkeep.api import search
        from faultkeep.cli.display import Display

        result = Display().follow(
            lambda display: search.explore(
                file, display, budget=budget, faults=faults or (), strict=strict, seed=seed, run_id=run_id
            )
        )
        conclude(result, as_json)


def shrink(
    trial: Annotated[str, typer.Argument(metavar="TRIAL", help="A trial that failed.")],
    budget: Budget = SHRINK_BUDGET,
    keep: Annotated[
        str | None, typer.Option(metavar="FAILURE", help="The failure to keep, by its check, table or both.")
    ] = None,
    run_id: RunId = None,
    as_json: AsJson = False,
) -> None:
    """Reduce a failed trial's plan to the faults that cause its failure."""
    with reported(as_json):
        from faultkeep.api import search
        from faultkeep.cli.display import Display

        result = Display().follow(
            lambda display: search.shrink(trial, display, budget=budget, keep=keep, run_id=run_id)
        )
        conclude(result, as_json)


COMMANDS: dict[str, Callable[..., None]] = {"explore": explore, "shrink": shrink}
