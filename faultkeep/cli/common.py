"""What all commands share: argument types, output, exit codes and error handling."""

import errno
import json
import os
import sys
from collections.abc import Callable, Coroutine
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

from faultkeep.core.errors import BadFile, BadInput, FaultkeepError

if TYPE_CHECKING:
    from faultkeep.api.watcher import Watcher

File = Annotated[Path, typer.Argument(metavar="FILE", help="The experiment file.", readable=False)]
Run = Annotated[str, typer.Argument(metavar="RUN", help="A run's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Task = Annotated[
    str | None, typer.Option(metavar="TEXT", help="What the agent is to do. By default, its command's last argument.")
]
Model = Annotated[str | None, typer.Option(metavar="URL", help="The provider, if not the agent's usual one.")]
EXIT_CODES = {"pass": 0, "fail": 1, "unknown": 3}
BAD_INPUT = 2
T = TypeVar("T")


def print_json(value: object) -> None:
    """Print a JSON value, which may hold pydantic models."""
    indent = 2 if sys.stdout.isatty() else None
    print(json.dumps(value, indent=indent, default=lambda model: model.model_dump(mode="json")), flush=True)


def print_result(result: Any, as_json: bool, printer: Callable[..., None]) -> None:
    """Print `result` as JSON, or else by calling `printer` with a console and the result."""
    from faultkeep.report.text import console

    if as_json:
        print_json(result)
    else:
        printer(console(), result)


def print_summary(as_json: bool, facts: dict[str, object], *lines: str) -> None:
    """Print what a command did: its `facts` as a JSON document, or else `lines`."""
    if as_json:
        print_json({"format": 1, **facts})
    else:
        echo("\n".join(lines))


def tell(message: str) -> None:
    """Print a line on standard error, with control characters escaped."""
    from faultkeep.report.text import console, say

    say(console(sys.stderr), message)


def echo(message: str) -> None:
    """Print a line on standard output, with control characters escaped."""
    from faultkeep.report.text import console, say

    say(console(), message)


def conclude(result: Any, as_json: bool, printer: Callable[..., None] | None = None) -> NoReturn:
    """Print a result and exit with the code of its verdict. Without a `printer`, the result is a run's."""
    from faultkeep.report.terminal import print_run

    print_result(result, as_json, printer or print_run)
    raise typer.Exit(EXIT_CODES[result.verdict])


def follow(
    work: Callable[["Watcher"], Coroutine[Any, Any, T]],
    *,
    bars: bool = False,
    next_command: str = "resume",
    stop_code: int | None = None,
) -> T:
    """Run `work`, printing its messages, and with `bars` its progress. Ctrl-C stops it cleanly."""
    from faultkeep.cli.display import Display

    return Display(bars=bars).follow(work, next_command, stop_code)


def given(**options: object) -> dict[str, Any]:
    """The `options` that are not None."""
    return {name: value for name, value in options.items() if value is not None}


def parse_age(option: str, age: str, unit_hint: str) -> float:
    """Read an option's duration as seconds. It must have a unit."""
    from faultkeep.core.settings import duration

    try:
        if not age[-1:].isalpha():
            raise ValueError(unit_hint)
        return duration(age)
    except ValueError as error:
        raise BadInput(f"{option}: {error}") from None


def handle_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Print a command's errors without a traceback. Faultkeep's own exit with 3, never with the agent's 1."""

    @wraps(command)
    def guarded(**options: object) -> None:
        try:
            command(**options)
        except typer.Exit:
            raise
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(EXIT_CODES["unknown"]) from None
        except Exception as error:
            if os.environ.get("FAULTKEEP_DEBUG"):
                raise
            _fail(error, bool(options.get("as_json")))

    return guarded


def _fail(error: Exception, as_json: bool) -> NoReturn:
    if isinstance(error, FaultkeepError):
        message = str(error)
    elif isinstance(error, OSError):
        full = error.errno in {errno.ENOSPC, errno.EDQUOT}
        cause = "the disk is full. Stored runs are unharmed" if full else error.strerror or error
        message = f"{error.filename}: {cause}." if error.filename else f"{cause}."
    else:
        message = f"Faultkeep itself failed: {type(error).__name__}: {error}. Set FAULTKEEP_DEBUG=1 to see where."
    problems = error.problems if isinstance(error, BadFile) else ()
    tell(message if problems else f"error: {message}")
    if as_json:
        print_json({"format": 1, "error": message, "problems": [asdict(problem) for problem in problems]})
    raise typer.Exit(BAD_INPUT if isinstance(error, BadInput) else EXIT_CODES["unknown"])
