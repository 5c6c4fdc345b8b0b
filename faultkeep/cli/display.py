"""Waiting for a run at a terminal: progress while it goes, and a clean stop on Ctrl-C."""

import asyncio
import gc
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from faultkeep.api.watcher import Watcher
from faultkeep.core.errors import Unavailable
from faultkeep.payloads.runs import Outline, RunState
from faultkeep.report.text import console, say

T = TypeVar("T")
INTERRUPTED = 130


class Display(Watcher):
    def __init__(self, *, bars: bool) -> None:
        self._out = console(sys.stderr)
        self.wants_progress = bars and sys.stderr.isatty()
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(24),
            MofNCompleteColumn(),
            TextColumn("{task.fields[tally]}", markup=False),
            TimeElapsedColumn(),
            console=self._out,
            transient=True,
            redirect_stdout=False,
        )
        self._next_command = ""
        self._runs: dict[str, tuple[TaskID, Outline]] = {}

    def say(self, message: str) -> None:
        say(self._out, message)

    def left_to_one_command(self, run: str) -> None:
        self.say(f"If the command that started {run} has ended, only 'faultkeep resume {run}' goes on with it.")
        self._next_command = "resume"

    def began(self, run: str, outline: Outline, link: str) -> None:
        self.say(f"{run}: in the Temporal UI at {link}" if link else f"{run}: started")
        self._runs[run] = self._bars.add_task(run, total=outline.size, tally=""), outline
        if self.wants_progress:
            self._bars.start()

    def advanced(self, run: str, progress: RunState) -> None:
        tally = ", ".join(f"{count} {name}" for name, count in progress.totals.items() if count)
        bar, outline = self._runs[run]
        self._bars.update(bar, total=progress.planned(outline), completed=progress.finished, tally=tally)

    def follow(self, work: Callable[[Watcher], Coroutine[Any, Any, T]], next_command: str, stop_code: int | None) -> T:
        """Do `work`. If it is interrupted, name `next_command` as the way to continue its runs."""
        # The SDK warns of every failed activity, which here is routine, and is in the evidence.
        level = logging.INFO if os.environ.get("FAULTKEEP_DEBUG") else logging.ERROR
        logging.basicConfig(format="%(message)s", level=level)
        # All that was imported stays for good, and the collector need not walk it again and again.
        gc.freeze()
        warnings.filterwarnings("ignore", "Cannot find activity to cancel")
        try:
            return asyncio.run(self._interruptible(work(self)))
        except (asyncio.CancelledError, KeyboardInterrupt):
            self.say("Stopped." + "".join(f" Go on with: {command}" for command in self._commands(next_command)))
            raise typer.Exit(INTERRUPTED if stop_code is None else stop_code) from None
        except Unavailable as error:
            advice = "".join(f"\nThen go on with: {command}" for command in self._commands(next_command))
            raise Unavailable(f"{error}{advice}") from error

    def _commands(self, next_command: str) -> list[str]:
        return [f"faultkeep {self._next_command or next_command} {run}" for run in self._runs]

    async def _interruptible(self, work: Coroutine[Any, Any, T]) -> T:
        task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()

        def stop() -> None:
            # A second signal does not wait. Every child process is tied to this one, so none is left.
            if task.cancelling():
                os._exit(INTERRUPTED)
            task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, stop)
        try:
            return await task
        finally:
            if self.wants_progress:
                self._bars.stop()
