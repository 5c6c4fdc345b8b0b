"""Printing untrusted text safely on a terminal."""

import io
import re
import sys
from collections.abc import Callable
from typing import IO

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029"  # control characters
    "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # marks that reorder the text around them
    "\u200b\u2060\ufeff\U000e0000-\U000e007f"  # what can hide a message
    "\ud800-\udfff\ufffe\uffff]"  # what UTF-8 or XML cannot hold
)
_WIDTH_OFF_TERMINAL = 200
STYLES = {"pass": "green", "fail": "red", "unknown": "yellow"}


def escaped(text: str) -> str:
    """Escape control, invisible and direction-changing characters, and those that XML cannot hold."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def plain(text: str, style: str = "") -> Text:
    """Make Rich text with no markup, and with control characters escaped."""
    return Text(escaped(text), style=style)


def badge(verdict: str) -> Text:
    return Text(verdict.upper(), style=f"bold {STYLES[verdict]}")


def console(stream: IO[str] | None = None) -> Console:
    stream = stream or sys.stdout
    width = None if stream.isatty() else _WIDTH_OFF_TERMINAL
    return Console(file=stream, width=width, highlight=False, markup=False, emoji=False)


def captured(printer: Callable[[Console], None], width: int = 130) -> str:
    """What `printer` prints, with no colour whatever the environment asks for."""
    printer(Console(file=(buffer := io.StringIO()), width=width, color_system=None, force_jupyter=False))
    return buffer.getvalue()


def say(out: Console, *parts: str | Text) -> None:
    """One line, left for the terminal to wrap, so that a path or a command in it can be copied."""
    out.print(Text.assemble(*(plain(part) if isinstance(part, str) else part for part in parts)), soft_wrap=True)


def table(out: Console, rows: list[list[Text]], indent: int = 0) -> None:
    """Aligned columns. A cell may hold several lines, and those too wide for the terminal are folded."""
    grid = Table.grid(padding=(0, 2))
    for index in range(len(rows[0])):
        narrow = max(len(row[index]) for row in rows) <= 18
        grid.add_column(overflow="fold", no_wrap=narrow)
    for row in rows:
        grid.add_row(*row)
    for line in out.render_lines(Padding(grid, (0, 0, 0, indent), expand=False), pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        out.print(text, soft_wrap=True)
