"""Which of the writes that were kept from files outside the project matter, and how to tell the user of them."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from faultkeep.core.evidence import Gap
from faultkeep.core.verdict import Remedy
from faultkeep.isolation.overlays import home_folders, temporary_folders

MOST = 20
# By the XDG base directory specification. npm has a cache of its own.
CACHES = {"XDG_CACHE_HOME": ".cache", "XDG_STATE_HOME": ".local/state", "npm_config_cache": ".npm"}
SETTINGS = {"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share"}


def write_gaps(writes: Iterable[tuple[Path, str]]) -> list[Gap]:
    """A gap for each path that was `created`, `changed` or `deleted`, but for caches and new temporary files.

    A change in the folders where libraries keep their settings and state is listed, and is waived.
    """
    gaps = list(_gaps(writes))
    return [*islice((gap for gap in gaps if not gap.waived), MOST), *islice((g for g in gaps if g.waived), MOST)]


def _gaps(writes: Iterable[tuple[Path, str]]) -> Iterator[Gap]:
    homes, temporary = home_folders(), temporary_folders()

    def folders(usual: dict[str, str]) -> list[Path]:
        return [(home / (os.environ.get(name) or path)).resolve() for home in homes for name, path in usual.items()]

    caches, settings = folders(CACHES), folders(SETTINGS)
    for path, how in writes:
        if "__pycache__" in path.parts or any(map(path.is_relative_to, caches)):
            continue
        is_setting = any(map(path.is_relative_to, settings))
        hidden = any(path.is_relative_to(home) and str(path.relative_to(home)).startswith(".") for home in homes)
        if how == "created" and (path.parent in temporary or hidden or is_setting):
            continue
        # A database needs its folder, for its journal.
        wide = path.parent in {*homes, *temporary, Path("/")}
        place = path if wide and how == "changed" else path.parent
        remedy = Remedy(when="trials may really change it", add={"isolation": {"writable": [str(place)]}})
        reason = f"{path} was {how}, outside the project and its worlds. The real one is untouched"
        yield Gap(kind="blocked", name=str(path), reason=reason, waived=is_setting, remedies=(remedy,))
