"""The commands of first contact."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from faultkeep.cli.output import EXIT_CODES, AsJson, print_json, reported
from faultkeep.cli.runs import File


def init(
    command: Annotated[
        list[str], typer.Argument(metavar="COMMAND...", help="What runs your agent. Options go before it.")
    ],
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What it is to do. By default, the command's last argument.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="URL", help="The provider, if not the agent's usual one.")
    ] = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="If the agent's database has a fixed path, replace it during trials.")
    ] = False,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE")] = Path("faultkeep.yaml"),
    as_json: AsJson = False,
) -> None:
    """Write a first experiment for your agent."""
    with reported(as_json):
        from faultkeep.api import init as starting
        from faultkeep.report.text import console, say

        notes = starting.init(command, output, task=task, upstream=model, in_place=in_place)
        if as_json:
            print_json({"format": 1, "file": str(output), "notes": notes})
            return
        name = shlex.quote(str(output))
        for line in (f"Wrote {output}.", *notes, f"next: faultkeep validate {name}     faultkeep explore {name}"):
            say(console(), line)


def validate(
    file: File,
    static: Annotated[bool, typer.Option("--static", help="Only read the file, and start no program.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check an experiment, up to its agent's first call. No model is called."""
    with reported(as_json):
        from faultkeep.api import validation
        from faultkeep.cli.display import Display
        from faultkeep.report.text import console
        from faultkeep.report.validation import print_validation

        found = Display(bars=False).follow(lambda _: validation.validate(file, static=static))
        if as_json:
            print_json(found.model_dump(mode="json"))
        else:
            print_validation(console(), str(file), found)


def doctor(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="An experiment to check too.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what this machine lacks."""
    with reported(as_json):
        from faultkeep.api.doctor import examine
        from faultkeep.cli.display import Display
        from faultkeep.report.text import console, plain, table

        found = Display(bars=False).follow(lambda display: examine(display, file))
        if as_json:
            print_json({"format": 1, "parts": [one.model_dump(mode="json") for one in found]})
        else:
            styles = {"ok": "green", "absent": "dim", "broken": "bold red"}
            table(
                console(),
                [[plain(one.status, styles[one.status]), plain(one.name), plain(one.detail)] for one in found],
            )
        raise typer.Exit(EXIT_CODES["unknown"] if any(one.status == "broken" for one in found) else 0)


def schema() -> None:
    """Print the JSON Schema of an experiment file, for an editor."""
    with reported():
        from faultkeep.experiment import schema

        print_json(schema.schema())


COMMANDS: dict[str, Callable[..., None]] = {"init": init, "validate": validate, "doctor": doctor, "schema": schema}
