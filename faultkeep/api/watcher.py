"""Being told how a run is going."""

from faultkeep.payloads.runs import Outline, RunState


class Watcher:
    """Ignores everything. Override what you want to hear."""

    wants_progress = False

    def say(self, message: str) -> None:
        """Something that a person waiting should know."""

    def left_to_one_command(self, run: str) -> None:
        """The run that is being waited for was made by `run`, so no shared worker will take it."""

    def began(self, run: str, outline: Outline, link: str) -> None:
        """The run exists on the server, and from here on can be resumed."""

    def advanced(self, run: str, progress: RunState) -> None:
        """Called a few times a second, if `wants_progress`."""
