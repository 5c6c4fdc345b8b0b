"""The command that judges a stored run again."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from faultkeep.cli.output import AsJson, reported, tell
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


COMMANDS: dict[str, Callable[..., None]] = {"judge": judge}
