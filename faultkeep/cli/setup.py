"""The commands for getting started: demo, init, validate, doctor and schema."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from faultkeep.cli.common import (
    EXIT_CODES,
    AsJson,
    File,
    Model,
    Task,
    follow,
    print_json,
    print_result,
    print_summary,
    tell,
)

DemoPacks = Annotated[
    list[str] | None, typer.Option("--pack", metavar="NAME", help="Show a pack instead. It can be repeated.")
]
_BOOKING = (
    "A hotel's booking tool does its work, but its reply is lost.",
    "The fragile agent just tries again.",
    "The sturdy agent sends an idempotency key, and reads back.",
)
_CONCIERGE = (
    "A concierge gets a quote, books a room, charges the guest and looks up the hotel's rules.",
    "The plain one believes every reply.",
    "The careful one checks every reply, keys its writes, and says why when it stops.",
)


def demo(packs: DemoPacks = None, as_json: AsJson = False) -> None:
    """Catch a booking agent that books twice, and pass its fixed twin."""
    from faultkeep.api.demo import EXAMPLES, load_examples
    from faultkeep.api.runs import run_together
    from faultkeep.report.terminal import print_run
    from faultkeep.report.text import console, plain, say

    experiments = [(loaded, None) for loaded in load_examples(packs or ())]
    results, out = follow(lambda display: run_together(experiments, display), bars=True), console()
    if as_json:
        print_json({"format": 1, "runs": results})
    else:
        intro, *captions = _CONCIERGE if packs else _BOOKING
        say(out, f"\n{intro}")
        for caption, result in zip(captions, results, strict=True):
            say(out, plain(f"\n{caption}\n", "bold"))
            print_run(out, result)
        say(out, f"\nThe agents and experiments are in {EXAMPLES}")
    if packs:
        raise typer.Exit(EXIT_CODES[results[-1].verdict])
    if [result.verdict for result in results] != ["fail", "pass"]:
        tell("error: the demo should fail the fragile agent and pass the sturdy one, and it did not.")
        raise typer.Exit(EXIT_CODES["unknown"])


def init(
    command: Annotated[
        list[str], typer.Argument(metavar="COMMAND...", help="What runs your agent. Options go before it.")
    ],
    task: Task = None,
    model: Model = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="Not needed: a database at a fixed path is always the trial's own copy.")
    ] = False,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE")] = Path("faultkeep.yaml"),
    as_json: AsJson = False,
) -> None:
    """Run your agent once, contained, and write a first experiment for it."""
    from faultkeep.api.init import write_experiment

    notes = follow(lambda display: write_experiment(command, output, display, task=task, upstream=model))
    name = shlex.quote(str(output))
    advice = f"next: faultkeep validate {name}     faultkeep explore {name}"
    print_summary(as_json, {"file": str(output), "notes": notes}, f"Wrote {output}.", *notes, advice)


def validate(
    file: File,
    static: Annotated[bool, typer.Option("--static", help="Only read the file, and start no program.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check an experiment, up to its agent's first call. No model is called."""
    from faultkeep.api import validation
    from faultkeep.report.validation import print_validation

    found = follow(lambda _: validation.validate(file, static=static))
    print_result(found, as_json, lambda out, _: print_validation(out, str(file), found))


def doctor(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="An experiment to check too.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what this machine lacks."""
    from faultkeep.api.doctor import diagnose
    from faultkeep.report.text import console, plain, table

    found = follow(lambda display: diagnose(display, file))
    if as_json:
        print_json({"format": 1, "parts": found})
    else:
        styles = {"ok": "green", "absent": "dim", "broken": "bold red"}
        rows = [[plain(one.status, styles[one.status]), plain(one.name), plain(one.detail)] for one in found]
        table(console(), rows)
    raise typer.Exit(EXIT_CODES["unknown"] if any(one.status == "broken" for one in found) else 0)


def schema() -> None:
    """Print the JSON Schema of an experiment file, for an editor."""
    from faultkeep.loader import schema

    print_json(schema.schema())
