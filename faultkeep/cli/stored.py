"""The commands that read stored runs."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from faultkeep.cli.output import EXIT_CODES, AsJson, print_json, reported, tell
from faultkeep.cli.runs import conclude
from faultkeep.core.errors import BadInput


class Things(StrEnum):
    FAULTS = "faults"
    CHECKS = "checks"
    PACKS = "packs"
    RUNS = "runs"


def show(name: Annotated[str, typer.Argument(metavar="RUN|TRIAL")], as_json: AsJson = False) -> None:
    """Print a run's result, or every step of one trial."""
    with reported(as_json):
        from faultkeep.api.library import Library
        from faultkeep.report.terminal import print_trial
        from faultkeep.report.text import console

        if "/" not in name:
            conclude(Library.open().result(name), as_json)
        trial = Library.open().trial(name)
        if as_json:
            print_json(trial.model_dump(mode="json"))
        else:
            print_trial(console(), trial)
        raise typer.Exit(EXIT_CODES[trial.verdict])


def list_things(
    things: Annotated[Things, typer.Argument(metavar="faults|checks|packs|runs")], as_json: AsJson = False
) -> None:
    """List the faults, the checks, the packs, or the stored runs."""
    with reported(as_json):
        from faultkeep.loader.plugins import all_installed
        from faultkeep.report import catalogue, listings
        from faultkeep.report.text import console

        if things is Things.RUNS:
            from faultkeep.api.library import Library

            runs = Library.open().runs(tell)
            print_json([run.model_dump(mode="json") for run in runs]) if as_json else listings.print_runs(
                console(), runs
            )
        elif things is Things.PACKS:
            from faultkeep.loader.packs import all_built_in

            packs = catalogue.packs(all_built_in())
            print_json([pack.model_dump() for pack in packs]) if as_json else listings.print_packs(console(), packs)
        else:
            entries = (
                catalogue.faults(all_installed("fault"))
                if things is Things.FAULTS
                else catalogue.checks(all_installed("check"))
            )
            print_json([entry.model_dump(mode="json") for entry in entries]) if as_json else listings.print_entries(
                console(), entries
            )


def reindex() -> None:
    """Rebuild the index of runs from their archived histories."""
    with reported():
        from faultkeep.api.library import Library
        from faultkeep.core.text import counted

        print(f"Indexed {counted(len(Library.open().runs(tell, rebuild=True)), 'run')}.")


def prune(
    runs: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help="Runs to delete.")] = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Delete ended runs older than this, as in 30d.")
    ] = None,
    keep: Annotated[int | None, typer.Option(metavar="N", min=0, help="Spare the newest N ended runs.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Delete old runs, with their histories and blobs."""
    with reported():
        from faultkeep.api import prune as pruning
        from faultkeep.cli.display import Display
        from faultkeep.core.settings import duration

        try:
            if older_than is not None and not older_than[-1:].isalpha():
                raise ValueError(f"give the age a unit, as in {older_than}d.")
            age = None if older_than is None else duration(older_than)
        except ValueError as error:
            raise BadInput(f"--older-than: {error}") from None
        display = Display(bars=False)
        names = pruning.choose(runs or [], age, keep, display)
        if names and not dry_run:
            display.follow(lambda watcher: pruning.delete(names, watcher))
        print("\n".join(f"{'would delete' if dry_run else 'deleted'} {name}" for name in names) or "No run to delete.")


COMMANDS: dict[str, Callable[..., None]] = {
    "show": show,
    "list": list_things,
    "reindex": reindex,
    "prune": prune,
}
