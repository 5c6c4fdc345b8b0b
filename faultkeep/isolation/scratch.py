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
                remove_folder(lock.parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    try:
        with (folder / "claim").open("wb") as file:
            try_lock(file)
            (folder / "claim").rename(folder / "owner")
            yield folder
    finally:
        remove_folder(folder)


def remove_folder(folder: Path) -> None:
    """Remove all of `folder` that can be, with the folders in it that lack permissions, as an overlay's do."""
    shutil.rmtree(folder, ignore_errors=True)
    pending = [folder]
    while pending:
        with suppress(OSError):
            (one := pending.pop()).chmod(0o700)
            pending += [inner for inner in one.iterdir() if not inner.is_symlink() and inner.is_dir()]
    shutil.rmtree(folder, ignore_errors=True)
