"""The `faultkeep` command.

Commands import what they need when they run, so that `--help` does not wait for Temporal's SDK.
"""

import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from faultkeep import __version__
from faultkeep.cli import cases, compare, demo, judge, proxy, report, runs, schedules, search, setup, stored

app = typer.Typer(
    help="Break a tool-using agent on purpose, and judge it by what it did to the world.\n\n"
    "Exit codes: 0 pass, 1 fail, 2 bad input, 3 unknown.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _group in (demo, setup, runs, search, cases, stored, report, judge, compare, proxy):
    for _name, _command in _group.COMMANDS.items():
        # All that follows the first word of an agent's command belongs to that command.
        app.command(_name, context_settings={"allow_interspersed_args": _name != "init"})(_command)
app.add_typer(schedules.group, name="schedule")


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
