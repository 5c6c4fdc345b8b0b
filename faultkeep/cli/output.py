"""What all commands share: JSON output, exit codes, and errors without tracebacks."""

import errno
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated, NoReturn

import typer

from faultkeep.core.errors import BadFile, BadInput, FaultkeepError

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
EXIT_CODES = {"pass": 0, "fail": 1, "unknown": 3}
BAD_INPUT, INTERRUPTED = 2, 130


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None), flush=True)


def tell(message: str) -> None:
    """A line for the person, kept off standard output."""
    from faultkeep.report.text import console, say

    say(console(sys.stderr), message)


@contextmanager
def reported(as_json: bool = False) -> Iterator[None]:
    """A failure of Faultkeep's own exits with 3: a script must never take it for the agent's."""
    try:
        yield
    except typer.Exit:
        raise
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(EXIT_CODES["unknown"]) from None
    except Exception as error:
        if os.environ.get("FAULTKEEP_DEBUG"):
            raise
        _fail(error, as_json)


def _fail(error: Exception, as_json: bool) -> NoReturn:
    if isinstance(error, FaultkeepError):
        message = str(error)
    elif isinstance(error, OSError):
        cause = (
            "the disk is full. Stored runs are unharmed"
            if error.errno in {errno.ENOSPC, errno.EDQUOT}
            else error.strerror or error
        )
        message = f"{error.filename}: {cause}." if error.filename else f"{cause}."
    else:
        message = f"Faultkeep itself failed: {type(error).__name__}: {error}. Set FAULTKEEP_DEBUG=1 to see where."
    problems = error.problems if isinstance(error, BadFile) else ()
    tell(message if problems else f"error: {message}")
    if as_json:
        print_json({"format": 1, "error": message, "problems": [asdict(problem) for problem in problems]})
    raise typer.Exit(BAD_INPUT if isinstance(error, BadInput) else EXIT_CODES["unknown"])
