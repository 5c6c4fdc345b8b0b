"""The booking example, run for real."""

from pathlib import Path

from faultkeep.api.running import run_together
from faultkeep.api.watcher import Watcher
from faultkeep.loader.loading import load
from faultkeep.report.result import RunResult

_PACKAGE = Path(__file__).resolve().parent.parent


def example_folder() -> Path:
    """A wheel carries the example inside the package. In a checkout it lies beside it."""
    packaged = _PACKAGE / "examples" / "booking"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "examples" / "booking"


async def demo(watcher: Watcher) -> list[RunResult]:
    """The results of the fragile agent and of the sturdy one."""
    return await run_together(
        [(load(example_folder() / f"{name}.yaml"), None) for name in ("fragile", "sturdy")], watcher
    )
