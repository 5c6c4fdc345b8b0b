"""The commands that start, follow and stop runs."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from faultkeep.cli.output import EXIT_CODES, AsJson, print_json, reported
from faultkeep.core.errors import BadInput

if TYPE_CHECKING:
    from faultkeep.evidence.results import RunResult
    from faultkeep.loader.load import Loaded

File = Annotated[Path, typer.Argument(metavar="FILE", help="The experiment file.", readable=False)]
Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's id.")]
RunId = Annotated[str | None, typer.Option("--id", metavar="RUN", help="The run's id. By default one is made up.")]
Trials = Annotated[int | None, typer.Option(metavar="N", help="Trials per task, in place of the file's.")]
Packs = Annotated[
    list[str] | None, typer.Option("--pack", metavar="NAME", help="A pack, in place of the file's. It can be repeated.")
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The seed, in place of the file's.")]


def run(
    file: File,
    run_id: RunId = None,
    trials: Trials = None,
    seed: Seed = None,
    packs: Packs = None,
    as_json: AsJson = False,
) -> None:
    """Run an experiment to its end."""
    with reported(as_json):
        loaded = _load(file, trials, seed, packs, here=True)
        from faultkeep.api import runs
        from faultkeep.cli.display import Display

        conclude(Display().follow(lambda display: runs.run(loaded, display, run_id)), as_json)


def resume(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="By default, the latest unfinished run.")] = None,
    as_json: AsJson = False,
) -> None:
    """Go on with an interrupted run, from where each trial stood."""
    with reported(as_json):
        from faultkeep.api import runs
        from faultkeep.cli.display import Display

        conclude(Display().follow(lambda display: runs.resume(display, run)), as_json)


def submit(
    file: File,
    run_id: RunId = None,
    trials: Trials = None,
    seed: Seed = None,
    packs: Packs = None,
    as_json: AsJson = False,
) -> None:
    """Hand an experiment to the workers, and print the run's id."""
    with reported(as_json):
        loaded = _load(file, trials, seed, packs, here=False)
        from faultkeep.api import runs
        from faultkeep.cli.display import Display

        name = Display(bars=False).follow(lambda display: runs.submit(loaded, display, run_id), go_on="wait")
        if as_json:
            print_json({"format": 1, "run": name})
        else:
            print(name)


def wait(run: Run, as_json: AsJson = False) -> None:
    """Wait for a submitted run, and print its result."""
    with reported(as_json):
        from faultkeep.api import runs
        from faultkeep.cli.display import Display

        conclude(Display().follow(lambda display: runs.wait(run, display), go_on="wait"), as_json)


def cancel(run: Run, as_json: AsJson = False) -> None:
    """Stop a run for good, keeping the trials that it has."""
    with reported(as_json):
        from faultkeep.api import runs
        from faultkeep.cli.display import Display

        cancelled = Display(bars=False).follow(lambda display: runs.cancel(run, display))
        if as_json:
            print_json({"format": 1, "run": run, "cancelled": cancelled})
        else:
            print(f"{run} {'is cancelled' if cancelled else 'had already ended'}. See it with: faultkeep show {run}")


def worker() -> None:
    """Run the trials of submitted experiments, until stopped."""
    with reported():
        from faultkeep.api import runs
        from faultkeep.cli.display import Display

        Display(bars=False).follow(runs.serve, stop_code=0)


def up() -> None:
    """Keep the embedded server, its UI and a worker running."""
    worker()


def conclude(result: "RunResult", as_json: bool) -> NoReturn:
    from faultkeep.report.terminal import print_run
    from faultkeep.report.text import console

    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        print_run(console(), result)
    raise typer.Exit(EXIT_CODES[result.verdict])


def _load(file: Path, trials: int | None, seed: int | None, packs: list[str] | None, *, here: bool) -> "Loaded":
    from faultkeep.loader.load import load

    if trials is not None and trials < 1:
        raise BadInput("--trials must be at least 1.")
    # On the command line, a pack's file is relative to where the command is run.
    packs = [str(Path(name).absolute()) if Path(name).is_file() else name for name in packs] if packs else None
    overrides = {"trials": trials, "seed": seed, "packs": packs}
    return load(file, {name: value for name, value in overrides.items() if value is not None}, here=here)


COMMANDS: dict[str, Callable[..., None]] = {
    "run": run,
    "resume": resume,
    "submit": submit,
    "wait": wait,
    "cancel": cancel,
    "worker": worker,
    "up": up,
}
