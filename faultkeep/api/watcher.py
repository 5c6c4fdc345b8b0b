"""Being told how a run is going."""

from faultkeep.engine.orders import Outline, Progress


class Watcher:
    """Ignores everything. Override what you want to hear."""

    wants_progress = False

    def say(self, message: str) -> None:
        """Something that a person waiting should know."""

    def left_to_one_command(self, run: str) -> None:
        """The run that is being waited for was made by `run`, so no shared worker will take it."""

    def began(self, run: str, outline: Outline, link: str) -> None:
        """The run exists on the server, and from here on can be resumed."""

    def advanced(self, run: str, progress: Progress) -> None:
        """Called a few times a second, if `wants_progress`."""
