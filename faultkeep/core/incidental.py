"""Telling additions to a schema that are the agent's work from those that a program makes as it starts."""

import re
from collections.abc import Iterable, Iterator, Sequence

from faultkeep.core.data import canonical, leaves
from faultkeep.core.step import Arrival, Effect, Step


def counted(effects: Iterable[Effect], steps: Sequence[Step]) -> Iterator[Effect]:
    """Those that are not ignored. An incidental one counts if its call names what it adds.

    What then becomes of an object that was made incidentally does not count either.
    """
    unasked: set[str] = set()
    for effect in effects:
        if effect.incidental:
            if any(step.number in effect.steps and _names(step.call, effect) for step in steps):
                unasked.discard(_object(effect))
                yield effect.replace(ignored=False)
            elif effect.op == "insert":
                unasked.add(_object(effect))
        elif not effect.ignored and not (unasked and _object(effect) in unasked):
            yield effect


def _names(call: Arrival, effect: Effect) -> bool:
    """Whether a tool's arguments hold the name of the object that was added, or added to."""
    name = re.escape(str(effect.values.get("object")).rpartition(".")[2])
    texts = map(str, leaves(call.arguments))
    return call.boundary == "tool" and any(re.search(rf"(?<!\w){name}(?!\w)", text, re.IGNORECASE) for text in texts)


def _object(effect: Effect) -> str:
    return canonical([effect.world, effect.resource, effect.row])
