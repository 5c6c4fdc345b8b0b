"""Callbacks for the progress of a run."""

from faultkeep.payloads.runs import Outline, RunState


class Watcher:
    """Receives messages and progress. Every method does nothing, so override the ones you need."""

    wants_progress = False

    def say(self, message: str) -> None:
        """Receive a message for the user."""

    def left_to_one_command(self, run: str) -> None:
        """The run that is being waited for was made by `run`, so no shared worker will take it."""

    def began(self, run: str, outline: Outline, link: str) -> None:
        """The run exists on the server, and from here on can be resumed."""

    def advanced(self, run: str, progress: RunState) -> None:
        """Called a few times a second, if `wants_progress`."""
