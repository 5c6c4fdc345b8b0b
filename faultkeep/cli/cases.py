"""The commands that keep a failure, and run it again."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from faultkeep.cli.output import EXIT_CODES, AsJson, print_json, reported


def replay(
    source: Annotated[str, typer.Argument(metavar="TRIAL|CASE", help="A stored trial, or an exported case.")],
    live: Annotated[bool, typer.Option("--live", help="Where it diverges, go on with the real model.")] = False,
    tools: Annotated[bool, typer.Option("--tools", help="Serve tool servers' replies from the record too.")] = False,
    folder: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The experiment's folder, if it has moved.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the agent again, with the model's replies from a record."""
    with reported(as_json):
        from faultkeep.api import cases
        from faultkeep.cli.display import Display
        from faultkeep.report.replay import print_replay
        from faultkeep.report.text import console

        result = Display(bars=False).follow(
            lambda display: cases.replay(source, display, live=live, tools=tools, folder=folder)
        )
        if as_json:
            print_json(result.model_dump(mode="json"))
        else:
            print_replay(console(), result)
        raise typer.Exit(EXIT_CODES[result.verdict])


def export(
    trial: Annotated[str, typer.Argument(metavar="TRIAL", help="A trial's id.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="YAML, or JSON if it ends in .json.")],
    as_json: AsJson = False,
) -> None:
    """Keep a trial as a case: a regression test that needs no model."""
    with reported(as_json):
        from faultkeep.api import cases
        from faultkeep.report.text import console, say

        case = cases.export(trial, output)
        if as_json:
            masked = [{"name": name, "kind": kind} for name, kind in case.masked.items()]
            print_json({"format": 1, "case": str(output), "trial": trial, "verdict": case.verdict, "masked": masked})
        else:
            say(
                console(), f"Wrote {output}. Read it before you commit it: it holds the prompts and the tools' results."
            )
            names = ", ".join(f"{name} ({kind})" for name, kind in case.masked.items())
            say(console(), f"masked: {names or 'nothing, as no secret was recognised'}")
            if case.verdict != "fail":
                say(console(), f"note: {trial} did not fail: its verdict is {case.verdict}.")
            say(console(), f"next: faultkeep replay {output}     pytest {output}")


COMMANDS: dict[str, Callable[..., None]] = {"replay": replay, "export": export}
