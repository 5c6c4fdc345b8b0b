"""The commands that judge a stored run again, and accept a trial's outcome."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from faultkeep.cli.output import AsJson, print_json, reported, tell
from faultkeep.cli.runs import Run, conclude

Checks = Annotated[
    Path, typer.Argument(metavar="FILE", help="An experiment file, or one with only checks and judge.", readable=False)
]


def judge(run: Run, file: Checks, as_json: AsJson = False) -> None:
    """Judge a stored run by other checks, without running the agent."""
    with reported(as_json):
        import asyncio

        from faultkeep.api.judging import judge_again

        result = asyncio.run(judge_again(run, file))
        tell(f"{run}: judged by {file}. Nothing is stored, so 'faultkeep show' keeps the run's own verdicts.")
        conclude(result, as_json)


def accept(
    trial: Annotated[str, typer.Argument(metavar="TRIAL", help="A trial or a control, as RUN/3 or RUN/c1.")],
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The experiment. By default, the run's own.", readable=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a trial's outcome to the experiment as a right one. A control's becomes the expected change."""
    with reported(as_json):
        import os
        import shlex

        from faultkeep.api import acceptance
        from faultkeep.report.text import console, say

        done = acceptance.accept(trial, file)
        if as_json:
            print_json(done.model_dump(mode="json"))
            return
        out, path = console(), shlex.quote(os.path.relpath(done.file))
        say(out, done.diff or f"{path} has this outcome already.")
        say(out, f"next: faultkeep judge {trial.partition('/')[0]} {path}")


COMMANDS: dict[str, Callable[..., None]] = {"judge": judge, "accept": accept}
