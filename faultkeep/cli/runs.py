"""The commands that run an agent: runs, searches, schedules and the proxy."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faultkeep.cli.common import (
    EXIT_CODES,
    AsJson,
    File,
    Model,
    Run,
    Task,
    conclude,
    follow,
    given,
    print_json,
    print_summary,
    tell,
)
from faultkeep.cli.hosts import ask_modes, asking_about_hosts, can_ask
from faultkeep.core.errors import BadInput
from faultkeep.search import ENOUGH_TRIALS, EXPLORE_BUDGET, SHRINK_BUDGET

if TYPE_CHECKING:
    from faultkeep.evidence.results import RunResult
    from faultkeep.loader.load import Loaded

RunId = Annotated[str | None, typer.Option("--id", metavar="RUN", help="The run's id. By default one is made up.")]
Trials = Annotated[int | None, typer.Option(metavar="N", help="Trials per task, in place of the file's.")]
Packs = Annotated[
    list[str] | None, typer.Option("--pack", metavar="NAME", help="A pack, in place of the file's. It can be repeated.")
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The seed, in place of the file's.")]
Budget = Annotated[int, typer.Option(metavar="N", help="The most trials to run, besides the controls.")]
Upstream = Annotated[
    list[str],
    typer.Option(metavar="URL", help="A model provider or an MCP server. Repeat it, as NAME=URL, for several."),
]
Listen = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where to listen. Port 0 takes a free one.")]
ProxyPacks = Annotated[
    list[str] | None, typer.Option("--pack", metavar="NAME", help="A pack to play. It can be repeated.")
]
PlanFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A file that holds 'faults:'.", readable=False)]
Record = Annotated[bool, typer.Option("--record", help="Put prompts, arguments and replies in the journal too.")]
AllowRemote = Annotated[bool, typer.Option("--allow-remote", help="Allow an MCP server that is not on this machine.")]


def run(
    file: File,
    run_id: RunId = None,
    trials: Trials = None,
    seed: Seed = None,
    packs: Packs = None,
    as_json: AsJson = False,
) -> None:
    """Run an experiment to its end."""

    def once(first: bool) -> "RunResult":
        loaded = _load(file, trials, seed, packs, here=True)
        from faultkeep.evidence.home import Home
        from faultkeep.runtime.embedded import Embedded

        with Embedded(Home.find(), print).head_start():
            from faultkeep.api import runs

            return follow(lambda display: runs.run(loaded, display, run_id if first else None), bars=True)

    conclude(asking_about_hosts(file, as_json, once), as_json)


def resume(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="By default, the latest unfinished run.")] = None,
    as_json: AsJson = False,
) -> None:
    """Go on with an interrupted run, from where each trial stood."""
    from faultkeep.api import runs

    conclude(follow(lambda display: runs.resume(display, run), bars=True), as_json)


def submit(
    file: File,
    run_id: RunId = None,
    trials: Trials = None,
    seed: Seed = None,
    packs: Packs = None,
    as_json: AsJson = False,
) -> None:
    """Hand an experiment to the workers, and print the run's id."""
    loaded = _load(file, trials, seed, packs, here=False)
    from faultkeep.api import runs

    name = follow(lambda display: runs.submit(loaded, display, run_id), next_command="wait")
    print_summary(as_json, {"run": name}, name)


def wait(run: Run, as_json: AsJson = False) -> None:
    """Wait for a submitted run, and print its result."""
    from faultkeep.api import runs

    conclude(follow(lambda display: runs.wait(run, display), next_command="wait", bars=True), as_json)


def cancel(run: Run, as_json: AsJson = False) -> None:
    """Stop a run for good, keeping the trials that it has."""
    from faultkeep.api import runs

    cancelled = follow(lambda display: runs.cancel(run, display))
    text = f"{run} {'is cancelled' if cancelled else 'had already ended'}. See it with: faultkeep show {run}"
    print_summary(as_json, {"run": run, "cancelled": cancelled}, text)


def worker() -> None:
    """Run the trials of submitted experiments, until stopped."""
    from faultkeep.api import runs

    follow(runs.serve, stop_code=0)


def up() -> None:
    """Keep the embedded server, its UI and a worker running."""
    worker()


def _load(file: Path, trials: int | None, seed: int | None, packs: list[str] | None, *, here: bool) -> "Loaded":
    from faultkeep.loader.load import load

    if trials is not None and trials < 1:
        raise BadInput("--trials must be at least 1.")
    # On the command line, a pack's file is relative to where the command is run.
    packs = [str(Path(name).absolute()) if Path(name).is_file() else name for name in packs] if packs else None
    return load(file, given(trials=trials, seed=seed, packs=packs), here=here)


def explore(
    words: Annotated[
        list[str], typer.Argument(metavar="FILE | -- COMMAND...", help="An experiment file, or what runs your agent.")
    ],
    task: Task = None,
    model: Model = None,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The most trials to run, besides the controls.",
            show_default=f"{EXPLORE_BUDGET}, but after {ENOUGH_TRIALS} a finding ends the search",
        ),
    ] = None,
    faults: Annotated[
        list[str] | None,
        typer.Option("--fault", metavar="KIND", help="Try only this fault, or 'all'. It can be repeated."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail an agent that gives up, even openly.")] = False,
    run_id: RunId = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Find the faults that break an agent. Give its command, or a file, which needs no faults and no checks."""
    from faultkeep.api import search

    is_file = len(words) == 1 and (task is None or Path(words[0]).suffix in {".yaml", ".yml", ".json"})
    if is_file and (task or model):
        raise BadInput(f"--task and --model are for a command. Write them in {words[0]}, or put a command after --.")
    source = Path(words[0]) if is_file else words
    work = partial(
        search.explore,
        source,
        task=task,
        upstream=model,
        budget=budget,
        faults=faults or (),
        strict=strict,
        seed=seed,
        ask=ask_modes if can_ask(as_json) else None,
    )

    def once(first: bool) -> "RunResult":
        return follow(partial(work, run_id=run_id if first else None), bars=True)

    result = asking_about_hosts(Path(words[0]), as_json, once) if is_file else once(True)
    checks = [check for trial in (*result.controls, *result.trials) for check in trial.checks]
    try:
        conclude(result, as_json)
    finally:
        if not is_file and any(remedy.add for check in checks for remedy in check.remedies):
            tell(f"There is no file to add a line to yet. To write one:  {search.init_command(words, task, model)}")
            tell("Add the line to faultkeep.yaml, and then:  faultkeep explore faultkeep.yaml")


def shrink(
    trial: Annotated[str, typer.Argument(metavar="TRIAL", help="A trial that failed.")],
    budget: Budget = SHRINK_BUDGET,
    keep: Annotated[
        str | None, typer.Option(metavar="FAILURE", help="The failure to keep, by its check, table or both.")
    ] = None,
    run_id: RunId = None,
    as_json: AsJson = False,
) -> None:
    """Reduce a failed trial's plan to the faults that cause its failure."""
    from faultkeep.api import search

    conclude(follow(partial(search.shrink, trial, budget=budget, keep=keep, run_id=run_id), bars=True), as_json)


def create_schedule(
    file: File,
    cron: Annotated[str, typer.Option("--cron", metavar="CRON", help="As in '0 3 * * *', '@hourly' or '@every 30m'.")],
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="By default, the experiment's.")] = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The zone of the cron's times.")] = "UTC",
    pin: Annotated[bool, typer.Option("--pin", help="Refuse to run once the experiment's files have changed.")] = False,
    trials: Trials = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Have the workers run an experiment file, as it is at each firing."""
    from faultkeep.api import scheduling
    from faultkeep.report.listings import print_schedules
    from faultkeep.report.text import console

    overrides = given(trials=trials, seed=seed)
    entry = follow(partial(scheduling.create, file, cron, name=name, timezone=timezone, overrides=overrides, pin=pin))
    print_json({"format": 1, **entry.model_dump(mode="json")}) if as_json else print_schedules(console(), [entry])


def list_schedules(as_json: AsJson = False) -> None:
    """List the schedules, each with its next firing and its last run."""
    from faultkeep.api import scheduling
    from faultkeep.report.listings import print_schedules
    from faultkeep.report.text import console

    entries = follow(scheduling.schedules)
    print_json({"format": 1, "schedules": entries}) if as_json else print_schedules(console(), entries)


def delete_schedule(name: Annotated[str, typer.Argument(metavar="NAME")], as_json: AsJson = False) -> None:
    """Stop a schedule for good, keeping its runs."""
    from faultkeep.api import scheduling

    follow(lambda display: scheduling.delete(name, display))
    print_summary(as_json, {"deleted": name}, f"Deleted {name}. Its runs are kept.")


def proxy(
    upstream: Upstream,
    listen: Listen = "127.0.0.1:8377",
    packs: ProxyPacks = None,
    plan: PlanFile = None,
    record: Record = False,
    allow_remote: AllowRemote = False,
    as_json: AsJson = False,
) -> None:
    """Put faults between a live agent and its provider or MCP server. Ctrl-C judges the session."""
    import asyncio
    import signal

    from faultkeep.api import proxying
    from faultkeep.cli.proxy_display import ProxyDisplay

    display = ProxyDisplay(sys.stderr if as_json else sys.stdout)

    async def serve() -> proxying.ProxyResult:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        options = given(listen=listen, packs=packs, plan=plan, record=record, allow_remote=allow_remote)
        async with proxying.proxy(upstream, watcher=display, **options) as running:
            display.print_start(running)
            await stop.wait()
            display.stopping()
        return running.result

    result = asyncio.run(serve())
    if as_json:
        print_json(result.document())
    else:
        display.print_result(result)
    raise typer.Exit(EXIT_CODES[result.verdict])
