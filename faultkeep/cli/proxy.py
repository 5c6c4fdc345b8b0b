"""The commands that put faults in front of a live agent."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from faultkeep.cli.output import EXIT_CODES, AsJson, print_json, reported

Upstream = Annotated[
    list[str],
    typer.Option(metavar="URL", help="A model provider or an MCP server. Repeat it, as NAME=URL, for several."),
]
Listen = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where to listen. Port 0 takes a free one.")]
Packs = Annotated[list[str] | None, typer.Option("--pack", metavar="NAME", help="A pack to play. It can be repeated.")]
PlanFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A file that holds 'faults:'.", readable=False)]
Record = Annotated[bool, typer.Option("--record", help="Put prompts, arguments and replies in the journal too.")]
AllowRemote = Annotated[bool, typer.Option("--allow-remote", help="Allow an MCP server that is not on this machine.")]


def proxy(
    upstream: Upstream,
    listen: Listen = "127.0.0.1:8377",
    packs: Packs = None,
    plan: PlanFile = None,
    record: Record = False,
    allow_remote: AllowRemote = False,
    as_json: AsJson = False,
) -> None:
    """Put faults between a live agent and its provider or MCP server. Ctrl-C judges the session."""
    with reported(as_json):
        import asyncio
        import signal

        from faultkeep.api import proxying
        from faultkeep.cli.commentary import Commentary

        commentary = Commentary(sys.stderr if as_json else sys.stdout)

        async def serve() -> proxying.ProxyResult:
            stop = asyncio.Event()
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
            async with proxying.proxy(
                upstream,
                listen=listen,
                packs=packs or (),
                plan=plan,
                record=record,
                allow_remote=allow_remote,
                watcher=commentary,
            ) as running:
                commentary.opening(running)
                await stop.wait()
                commentary.stopping()
            return running.result

        result = asyncio.run(serve())
        if as_json:
            print_json(result.document())
        else:
            commentary.closing(result)
        raise typer.Exit(EXIT_CODES[result.verdict])


COMMANDS: dict[str, Callable[..., None]] = {"proxy": proxy}
