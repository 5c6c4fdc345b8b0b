"""The booking example, run for real."""

from collections.abc import Sequence
from pathlib import Path

from faultkeep.api.runs import run_together
from faultkeep.api.watcher import Watcher
from faultkeep.core.errors import BadFile, BadInput
from faultkeep.evidence.results import RunResult
from faultkeep.loader.load import Loaded, load

_PACKAGE = Path(__file__).resolve().parent.parent


def example_folder() -> Path:
    """A wheel carries the example inside the package. In a checkout it lies beside it."""
    packaged = _PACKAGE / "examples" / "booking"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "examples" / "booking"


def load_examples(packs: Sequence[str] = ()) -> list[Loaded]:
    """A fragile agent and its sturdy twin. For packs they are the concierges, which have more to hit."""
    folder = example_folder()
    if not packs:
        return [load(folder / f"{name}.yaml") for name in ("fragile", "sturdy")]
    # On the command line, a pack's file is relative to where the command is run.
    names = [str(Path(name).absolute()) if Path(name).suffix else name for name in packs]
    try:
        return [load(folder / f"{name}.yaml", {"packs": names}) for name in ("concierge", "careful_concierge")]
    except BadFile as error:
        if all(Path(problem.file).parent == folder for problem in error.problems):
            raise BadInput(" ".join(problem.message for problem in error.problems)) from None
        raise


async def run_examples(watcher: Watcher, loaded: Sequence[Loaded] = ()) -> list[RunResult]:
    """The results of the fragile agent and of the sturdy one."""
    return await run_together([(one, None) for one in loaded or load_examples()], watcher)
