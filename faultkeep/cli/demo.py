"""The command that shows Faultkeep at work, offline."""

from collections.abc import Callable
from typing import Annotated

import typer

from faultkeep.cli.output import EXIT_CODES, AsJson, print_json, reported, tell

Packs = Annotated[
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


def demo(packs: Packs = None, as_json: AsJson = False) -> None:
    """Catch a booking agent that books twice, and pass its mended twin."""
    with reported(as_json):
        from faultkeep.api import demo as example
        from faultkeep.cli.display import Display
        from faultkeep.report.terminal import print_run
        from faultkeep.report.text import console, plain, say

        loaded = example.experiments(packs or ())
        results, out = Display().follow(lambda display: example.demo(display, loaded)), console()
        if as_json:
            print_json({"format": 1, "runs": [result.model_dump(mode="json") for result in results]})
        else:
            setting, *stories = _CONCIERGE if packs else _BOOKING
            say(out, f"\n{setting}")
            for story, result in zip(stories, results, strict=True):
                say(out, plain(f"\n{story}\n", "bold"))
                print_run(out, result)
            say(out, f"\nThe agents and experiments are in {example.example_folder()}")
        if packs:
            raise typer.Exit(EXIT_CODES[results[-1].verdict])
        if [result.verdict for result in results] != ["fail", "pass"]:
            tell("error: the demo should fail the fragile agent and pass the sturdy one, and it did not.")
            raise typer.Exit(EXIT_CODES["unknown"])


COMMANDS: dict[str, Callable[..., None]] = {"demo": demo}
