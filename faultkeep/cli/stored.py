"""The commands that work on stored runs and cases."""

import os
import shlex
import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from faultkeep.cli.common import AsJson, Run, conclude, follow, parse_age, print_result, print_summary, tell
from faultkeep.core.errors import BadInput

Checks = Annotated[
    Path, typer.Argument(metavar="FILE", help="An experiment file, or one with only checks and judge.", readable=False)
]


class Listable(StrEnum):
    FAULTS = "faults"
    CHECKS = "checks"
    PACKS = "packs"
    RUNS = "runs"


def show(name: Annotated[str, typer.Argument(metavar="RUN|TRIAL")], as_json: AsJson = False) -> None:
    """Print a run's result, or every step of one trial."""
    from faultkeep.api.library import Library
    from faultkeep.report.terminal import print_trial

    if "/" not in name:
        conclude(Library.open().result(name), as_json)
    trial = Library.open().trial(name)
    conclude(trial, as_json, print_trial)


def list_all(
    what: Annotated[Listable, typer.Argument(metavar="faults|checks|packs|runs")], as_json: AsJson = False
) -> None:
    """List the faults, the checks, the packs, or the stored runs."""
    from faultkeep.loader.packs import all_built_in
    from faultkeep.loader.plugins import all_installed
    from faultkeep.report import catalogue

    if what is Listable.RUNS:
        from faultkeep.api.library import Library
        from faultkeep.report.listings import print_runs

        print_result(Library.open().runs(tell), as_json, print_runs)
    elif what is Listable.PACKS:
        print_result(catalogue.packs(all_built_in()), as_json, catalogue.print_packs)
    elif what is Listable.FAULTS:
        print_result(catalogue.faults(all_installed("fault")), as_json, catalogue.print_entries)
    else:
        print_result(catalogue.checks(all_installed("check")), as_json, catalogue.print_entries)


def reindex() -> None:
    """Rebuild the index of runs from their archived histories."""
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
    from faultkeep.api.runs import delete_runs, select_runs

    hint = f"give the age a unit, as in {older_than}d."
    age = None if older_than is None else parse_age("--older-than", older_than, hint)
    names = select_runs(runs or [], age, keep, tell)
    if names and not dry_run:
        follow(lambda watcher: delete_runs(names, watcher))
    print("\n".join(f"{'would delete' if dry_run else 'deleted'} {name}" for name in names) or "No run to delete.")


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
    from faultkeep.api import cases
    from faultkeep.report.replay import print_replay

    result = follow(lambda display: cases.replay(source, display, live=live, tools=tools, folder=folder))
    conclude(result, as_json, print_replay)


def export(
    trial: Annotated[str, typer.Argument(metavar="TRIAL", help="A trial's id.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="YAML, or JSON if it ends in .json.")],
    as_json: AsJson = False,
) -> None:
    """Keep a trial as a case: a regression test that needs no model."""
    from faultkeep.api import cases

    case = cases.export(trial, output)
    unmasked = cases.unmasked(case, output)
    masked = [{"name": name, "kind": kind} for name, kind in case.masked.items()]
    names = ", ".join(f"{name} ({kind})" for name, kind in case.masked.items())
    secrets, online = {"masked": masked, "unmasked": unmasked}, case.online_reasons()
    print_summary(
        as_json,
        {"case": str(output), "trial": trial, "verdict": case.verdict, **secrets, "not_offline": online},
        f"Wrote {output}. Read it before you commit it: it holds the prompts and the tools' results.",
        f"masked: {names or 'nothing, as no secret was recognised'}",
        *([f"warning: not masked, and in the case: {', '.join(unmasked)}"] if unmasked else []),
        *(f"not offline: {reason}." for reason in online),
        *([] if case.verdict == "fail" else [f"note: {trial} did not fail: its verdict is {case.verdict}."]),
        f"next: faultkeep replay {output}     pytest {output}",
    )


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
    from faultkeep.api.reporting import report_chunks, write_report

    if output is not None and str(output) != "-":
        write_report(run, output, kind, baseline=baseline)
    elif output is None and kind is None and sys.stdout.isatty():
        raise BadInput(f"the report is an HTML file, so name one: faultkeep report {run} -o report.html")
    else:
        # These formats are UTF-8 whatever the locale is.
        sys.stdout.buffer.writelines(piece.encode() for piece in report_chunks(run, kind or "html", baseline=baseline))
        sys.stdout.buffer.flush()


def judge(run: Run, file: Checks, as_json: AsJson = False) -> None:
    """Judge a stored run by other checks, without running the agent."""
    import asyncio

    from faultkeep.api.judging import judge_again
    from faultkeep.report.terminal import print_run

    result = asyncio.run(judge_again(run, file))
    tell(f"{run}: judged by {file}. Nothing is stored, so 'faultkeep show' keeps the run's own verdicts.")
    conclude(result, as_json, partial(print_run, stored=False))


def accept(
    trial: Annotated[str, typer.Argument(metavar="TRIAL", help="A trial or a control, as RUN/3 or RUN/c1.")],
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The experiment. By default, the run's own.", readable=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a trial's outcome to the experiment as a right one. A control's becomes the expected change."""
    from faultkeep.api import acceptance

    done = acceptance.accept(trial, file)
    path = shlex.quote(os.path.relpath(done.file))
    advice = f"next: faultkeep judge {trial.partition('/')[0]} {path}"
    print_summary(as_json, done.model_dump(mode="json"), done.diff or f"{path} has this outcome already.", advice)
