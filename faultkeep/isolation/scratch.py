"""The scratch folder for the worlds of running trials.

It lies outside `FAULTKEEP_HOME`, since an agent may write anything into its world, a key included.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from faultkeep.evidence.files import try_lock

_PREFIX = "faultkeep-worker-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder for this worker. Also removes those that killed workers left."""
    for lock in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/owner"):
        with suppress(OSError), lock.open("rb") as file:
            if lock.parent.lstat().st_uid == os.getuid() and try_lock(file):
                shutil.rmtree(lock.parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    try:
        with (folder / "claim").open("wb") as file:
            try_lock(file)
            (folder / "claim").rename(folder / "owner")
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
