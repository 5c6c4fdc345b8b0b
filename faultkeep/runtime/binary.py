"""Finding the `temporal` program, or fetching it once."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.evidence.files import locked

_PACKAGE = "temporalio-cli >=1.7,<2"


async def temporal_binary(say: Callable[[str], None]) -> str:
    """From `FAULTKEEP_TEMPORAL`, then `PATH`, then the user's cache, which is filled if need be."""
    if setting := os.environ.get("FAULTKEEP_TEMPORAL"):
        if found := shutil.which(setting):
            return os.path.abspath(found)
        raise BadInput(f"FAULTKEEP_TEMPORAL names '{setting}', which is not a program that can be run.")
    cached = user_cache_path("faultkeep") / "temporal"
    if found := shutil.which("temporal") or shutil.which(cached):
        return os.path.abspath(found)
    cached.parent.mkdir(parents=True, exist_ok=True)
    async with locked(cached.with_suffix(".lock")):
        if not cached.exists():
            say(f"Fetching the Temporal server into {cached.parent} (about 50 MB, once).")
            await _fetch(cached)
    return str(cached)


async def _fetch(target: Path) -> None:
    failures = []
    for source, download in (("conda-forge", _from_conda_forge), ("Temporal's own site", _from_temporal)):
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            try:
                os.replace(await download(Path(folder)), target)
            except Exception as error:
                failures.append(f"  {source}: {' '.join(str(error).split())[:300]}")
            else:
                return
    raise Unavailable(
        "could not fetch the Temporal server.\n" + "\n".join(failures) + "\nInstall the Temporal CLI "
        "(https://docs.temporal.io/cli) and put it on PATH or in FAULTKEEP_TEMPORAL, or set TEMPORAL_ADDRESS."
    )


async def _from_conda_forge(folder: Path) -> Path:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway = Gateway(cache_dir=folder / "index")
    records = await solve(["conda-forge"], [_PACKAGE], gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, folder / "prefix", cache_dir=folder / "packages", show_progress=sys.stderr.isatty())
    return folder / "prefix" / "bin" / "temporal"


async def _from_temporal(folder: Path) -> Path:
    from temporalio.testing import WorkflowEnvironment

    # The SDK downloads only on its way to starting a server.
    await (await WorkflowEnvironment.start_local(download_dest_dir=str(folder))).shutdown()
    return next(folder.glob("temporal*"))
