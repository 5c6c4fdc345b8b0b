"""The command that writes a run's report."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer

from faultkeep.cli.output import reported
from faultkeep.cli.runs import Run
from faultkeep.core.errors import BadInput


def report(
    run: Run,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="By default, standard output.")
    ] = None,
    kind: Annotated[
        Literal["html", "junit", "markdown", "chaos", "json", "ndjson"] | None,
        typer.Option("--format", help="By default html, unless FILE ends in .xml, .md, .json or .ndjson."),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="RUN|FILE", help="Compare with this run or baseline, in html or markdown.")
    ] = None,
) -> None:
    """Write a run's report: one HTML file, or a format for CI and other programs."""
    with reported():
        from faultkeep.api.reporting import pieces, write_report

        if output is not None and str(output) != "-":
            write_report(run, output, kind, baseline=baseline)
        elif output is None and kind is None and sys.stdout.isatty():
            raise BadInput(f"the report is an HTML file, so name one: faultkeep report {run} -o report.html")
        else:
            # These formats are UTF-8 whatever the locale is.
            sys.stdout.buffer.writelines(piece.encode() for piece in pieces(run, kind or "html", baseline=baseline))
            sys.stdout.buffer.flush()


COMMANDS: dict[str, Callable[..., None]] = {"report": report}
