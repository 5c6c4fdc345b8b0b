"""Finding or fetching the `temporal` program, and the settings that every dev server of ours has."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from faultkeep.core.errors import BadInput, Unavailable
from faultkeep.evidence.files import locked

COMMON_OPTIONS = (
    # By default the server looks for new tasks 20 times a second, which makes every step wait.
    *("--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000"),
    # With so few workers, spreading a queue over partitions only adds hops.
    *("--dynamic-config-value", "matching.numTaskqueueReadPartitions=1"),
    *("--dynamic-config-value", "matching.numTaskqueueWritePartitions=1"),
    # The server would otherwise ask its makers for news of releases, and send them usage figures.
    *("--dynamic-config-value", "frontend.enableServerVersionCheck=false"),
    # Its HTTP API has no login, so it must not answer a web page whose name has been pointed at this machine.
    *("--dynamic-config-value", 'frontend.httpAllowedHosts=["localhost","127.0.0.1"]'),
)
_PACKAGE = "temporalio-cli >=1.7,<2"


def server_variables() -> dict[str, str]:
    """The whole environment of a dev server. Collecting garbage less often saves it time, up to a soft limit."""
    inherited = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    return inherited | {"TEMPORAL_VERSION_CHECK_DISABLED": "1", "GOGC": "400", "GOMEMLIMIT": "1GiB"}


def installed_temporal() -> str | None:
    """The `temporal` program, from `FAULTKEEP_TEMPORAL`, `PATH` or the user's cache."""
    setting = os.environ.get("FAULTKEEP_TEMPORAL")
    found = shutil.which(setting) if setting else shutil.which("temporal") or shutil.which(_cached())
    return found and os.path.abspath(found)


def _cached() -> Path:
    return user_cache_path("faultkeep") / "temporal"


async def temporal_binary(say: Callable[[str], None]) -> str:
    """The `temporal` program, which is fetched if it is not installed."""
    if found := installed_temporal():
        return found
    if setting := os.environ.get("FAULTKEEP_TEMPORAL"):
        raise BadInput(f"FAULTKEEP_TEMPORAL names '{setting}', which is not a program that can be run.")
    cached = _cached()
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
