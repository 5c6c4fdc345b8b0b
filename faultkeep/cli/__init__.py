"""The `faultkeep` command.

Commands import what they need when they run, so that `--help` does not wait for Temporal's SDK.
"""

import gc
import io
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from faultkeep import __version__
from faultkeep.cli import compare, runs, setup, stored
from faultkeep.cli.common import handle_errors

app = typer.Typer(
    help="Break a tool-using agent on purpose, and judge it by what it did to the world.\n\n"
    "Exit codes: 0 pass, 1 fail, 2 bad input, 3 unknown.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: list[Callable[..., None]] = [
    *(setup.demo, setup.init, setup.validate, setup.doctor, setup.schema),
    *(runs.run, runs.resume, runs.submit, runs.wait, runs.cancel, runs.worker, runs.up, runs.explore, runs.shrink),
    *(stored.replay, stored.export, stored.show, stored.list_all, stored.reindex, stored.prune),
    *(stored.report, stored.judge, stored.accept, compare.compare, compare.drift, runs.proxy),
]
_schedule = typer.Typer(help="Run an experiment by cron: create, list, delete.", no_args_is_help=True)
for _group, _commands in (
    (app, _COMMANDS),
    (_schedule, (runs.create_schedule, runs.list_schedules, runs.delete_schedule)),
):
    for _command in _commands:
        # A command is named by the first word of its function.
        _name = _command.__name__.partition("_")[0]
        # All that follows the first word of an agent's command belongs to that command.
        _group.command(_name, context_settings={"allow_interspersed_args": _name != "init"})(handle_errors(_command))
app.add_typer(_schedule, name="schedule")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"faultkeep {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An agent may say anything, and the terminal may take only ASCII.
        sys.stdout.reconfigure(errors="backslashreplace")
    # By default the collector runs after every 700 new objects, and a busy worker makes that many in a step.
    gc.set_threshold(20_000)
    app(args=arguments, prog_name="faultkeep")
