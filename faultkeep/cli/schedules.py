"""The commands that keep making runs."""

from typing import Annotated

import typer

from faultkeep.cli.output import AsJson, print_json, reported
from faultkeep.cli.runs import File, Seed, Trials

group = typer.Typer(help="Run an experiment by cron: create, list, delete.", no_args_is_help=True)


@group.command()
def create(
    file: File,
    cron: Annotated[str, typer.Option("--cron", metavar="CRON", help="As in '0 3 * * *', '@hourly' or '@every 30m'.")],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="By default, the experiment's.")] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The zone of the cron's times.")] = "UTC",
    pin: Annotated[bool, typer.Option("--pin", help="Refuse to run once the experiment's files have changed.")] = False,
    trials: Trials = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Have the workers run an experiment file, as it is at each firing."""
    with reported(as_json):
        from faultkeep.api import scheduling
        from faultkeep.cli.display import Display
        from faultkeep.report.schedules import print_schedules
        from faultkeep.report.text import console

        overrides = {key: value for key, value in (("trials", trials), ("seed", seed)) if value is not None}
        entry = Display(bars=False).follow(
            lambda display: scheduling.create(
                file, cron, display, name=name, timezone=timezone, overrides=overrides, pin=pin
            )
        )
        print_json({"format": 1, **entry.model_dump(mode="json")}) if as_json else print_schedules(console(), [entry])


@group.command("list")
def list_schedules(as_json: AsJson = False) -> None:
    """List the schedules, each with its next firing and its last run."""
    with reported(as_json):
        from faultkeep.api import scheduling
        from faultkeep.cli.display import Display
        from faultkeep.report.schedules import print_schedules
        from faultkeep.report.text import console

        entries = Display(bars=False).follow(scheduling.schedules)
        if as_json:
            print_json({"format": 1, "schedules": [entry.model_dump(mode="json") for entry in entries]})
        else:
            print_schedules(console(), entries)


@group.command()
def delete(name: Annotated[str, typer.Argument(metavar="NAME")], as_json: AsJson = False) -> None:
    """Stop a schedule for good, keeping its runs."""
    with reported(as_json):
        from faultkeep.api import scheduling
        from faultkeep.cli.display import Display

        Display(bars=False).follow(lambda display: scheduling.delete(name, display))
        print_json({"format": 1, "deleted": name}) if as_json else print(f"Deleted {name}. Its runs are kept.")
