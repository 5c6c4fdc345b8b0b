"""Telling additions to a schema that are the agent's work from those that a program makes as it starts."""

import re
from collections.abc import Iterable, Iterator, Sequence

from faultkeep.core.data import canonical, leaves
from faultkeep.core.step import Arrival, Effect, Step

_ADDING = re.compile(
    r"(?<![a-z])(?:migrat(?:e|ion)|alembic|(?:create|alter|add)[\W_]+(?:[a-z]+\s+){0,3}?"
    r"(?:table|index|view|trigger|column|constraint|policy|sequence|function)(?![a-z]))",
    re.IGNORECASE,
)


def counted(effects: Iterable[Effect], steps: Sequence[Step]) -> Iterator[Effect]:
    """Those that are not ignored. An incidental one counts if its call asks for such a thing.

    What then becomes of an object that was made incidentally does not count either.
    """
    unasked: set[str] = set()
    for effect in effects:
        if effect.incidental:
            if any(step.number in effect.steps and _asks_to_add(step.call) for step in steps):
                unasked.discard(_object(effect))
                yield effect.replace(ignored=False)
            elif effect.op == "insert":
                unasked.add(_object(effect))
        elif not effect.ignored and not (unasked and _object(effect) in unasked):
            yield effect


def _asks_to_add(call: Arrival) -> bool:
    return call.boundary == "tool" and any(_ADDING.search(str(text)) for text in (call.name, *leaves(call.arguments)))


def _object(effect: Effect) -> str:
    return canonical([effect.world, effect.resource, effect.row])
