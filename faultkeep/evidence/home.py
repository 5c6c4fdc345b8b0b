"""The folder where Faultkeep keeps its state."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from faultkeep.core.errors import BadInput, Unavailable

# Temporal's database needs room to commit and to checkpoint its log.
_LEAST_FREE = 16 * 2**20


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def find(cls) -> "Home":
        return cls(Path(os.environ.get("FAULTKEEP_HOME") or ".faultkeep").expanduser().absolute())

    def create(self) -> None:
        try:
            if not self.path.is_dir():
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
                (self.path / ".gitignore").write_text("*\n")
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise BadInput(f"cannot use {self.path}: {error.strerror}. Point FAULTKEEP_HOME at a folder.") from error
        self.require_room()

    def require_room(self) -> None:
        free = shutil.disk_usage(self.path).free
        if free < _LEAST_FREE:
            raise Unavailable(
                f"the disk that holds {self.path} is full ({free / 2**20:.0f} MiB free). Stored runs are unharmed. "
                "Free some space, or delete old runs with 'faultkeep prune'."
            )

    def shared_queue(self) -> str:
        """The task queue of `submit` and `worker`."""
        return os.environ.get("FAULTKEEP_QUEUE") or "faultkeep"
