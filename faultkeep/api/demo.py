"""Loading the booking example for `demo`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from faultkeep.core.errors import BadFile, BadInput
from faultkeep.evidence.files import bundled
from faultkeep.isolation.mechanisms import NoIsolation, choose
from faultkeep.loader.load import Loaded, load

EXAMPLES = bundled("examples/booking")


def load_examples(packs: Sequence[str] = ()) -> list[Loaded]:
    """A fragile agent and its sturdy twin. For packs they are the concierges, which have more to hit.

    They are ours, so they run even where they cannot be isolated.
    """
    try:
        choose(EXAMPLES)
    except NoIsolation:
        return [replace(loaded, isolate=False) for loaded in _load(packs)]
    return _load(packs)


def _load(packs: Sequence[str]) -> list[Loaded]:
    if not packs:
        return [load(EXAMPLES / f"{name}.yaml") for name in ("fragile", "sturdy")]
    # On the command line, a pack's file is relative to where the command is run.
    names = [str(Path(name).absolute()) if Path(name).suffix else name for name in packs]
    try:
        return [load(EXAMPLES / f"{name}.yaml", {"packs": names}) for name in ("concierge", "careful_concierge")]
    except BadFile as error:
        if all(Path(problem.file).parent == EXAMPLES for problem in error.problems):
            raise BadInput(" ".join(problem.message for problem in error.problems)) from None
        raise
